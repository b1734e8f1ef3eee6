"""A stand-in for CUDA's driver and runtime, on which libtorch's real CUDA host code runs.

Device and type checks, autograd and the choice of kernels are libtorch's own. The kernels compute
nothing, so no value means anything. See docs/guides/gpu.md.
"""

import hashlib
import importlib.util
import json
import os
import subprocess
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

SOURCES = Path(__file__).parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", SOURCES.parents[2] / "target")).resolve()
SITE = Path(importlib.util.find_spec("torch").origin).parents[1]
NVRTC = SITE / "nvidia/cu13/lib/libnvrtc.so.13"


@cache
def library():
    """Compiles the stand-in, unless these sources have been compiled before."""
    sources = sorted(path for path in SOURCES.iterdir() if path.suffix in (".c", ".cpp", ".h"))
    digest = hashlib.sha256(b"".join([bytes(SITE), *map(Path.read_bytes, sources)]))
    built = TARGET / "stand-in" / f"{digest.hexdigest()[:16]}.so"
    if not built.exists():
        built.parent.mkdir(parents=True, exist_ok=True)
        # Triton, which comes with PyTorch, has the headers that NVIDIA's runtime wheel lacks.
        headers = ["torch/include", "nvidia/cu13/include", "triton/backends/nvidia/include"]
        torch, draft = SITE / "torch/lib", built.with_suffix(f".{os.getpid()}")
        command = ["cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1,-Bsymbolic", "-o", draft]
        command += [f"-isystem{SITE / folder}" for folder in headers]
        command += [path for path in sources if path.suffix != ".h"]
        command += [f"-L{torch}", f"-Wl,-rpath,{torch}", "-ltorch_cpu", "-lc10", "-lstdc++"]
        # As libtorch was compiled: without it, `RecordFunction` has more fields.
        command += ["-DNDEBUG"]
        subprocess.run(command, check=True)
        draft.rename(built)
    return built


def environment(cards, records, **settings):
    """The variables that put a process on the stand-in. Each of `settings` is a STAND_IN_ one."""
    records.mkdir(parents=True)
    settings = {"cards": cards, "records": records, **settings}
    return {
        **{name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"},
        **{f"STAND_IN_{name.upper()}": str(value) for name, value in settings.items()},
        "LD_PRELOAD": str(library()),
        "USE_PYTORCH_KERNEL_CACHE": "0",
    }


@dataclass
class Process:
    """What one process did. `stage` and `kind` are empty unless it ran a stage."""

    stage: str = ""
    kind: str = ""
    events: list = field(default_factory=list)

    def of(self, event):
        return [fields[1:] for fields in self.events if fields[0] == event]

    @property
    def contexts(self):
        """The cards on which it made a context."""
        return [int(card) for (card,) in self.of("context")]

    @property
    def launches(self):
        """For each step, its kernels, matrix products and copies."""
        return [int(launches) for launches, _ in self.of("step")]

    @property
    def attention(self):
        return {name.removeprefix("aten::_scaled_dot_product_") for (name,) in self.of("attention")}

    def faults(self):
        """What would make it slow or inexact on a GPU."""
        found = {f"a step waits for the device: {call}" for (call,) in self.of("wait")}
        waits_between = [int(waits) for _, waits in self.of("step")[1:]]
        if len(waits_between) >= 4 and all(waits_between):
            found.add("the host waits for the device after every step")
        if any("cudnn" in name for name in self.attention):
            found.add("attention runs in cuDNN")
        if self.of("nondeterministic"):
            found.add("a step may use nondeterministic algorithms")
        if self.of("tf32"):
            found.add("an fp32 LSTM computes in TF32")
        return sorted(found)


def processes(records):
    found = []
    for path in sorted(records.glob("*.tsv"), key=lambda path: path.stat().st_mtime):
        job = path.with_suffix(".job")
        job = json.loads(job.read_text()) if job.exists() else {}
        events = [line.split("\t") for line in path.read_text().splitlines()]
        found.append(Process(job.get("stage", ""), job.get("kind", ""), events))
    return found
