"""Checks dsner on this machine's GPU. It needs Python with PyTorch 2.11.0, and nothing else."""

import argparse
import contextlib
import gzip
import importlib.util
import json
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from .lab import Failed
from .parts import PARTS, Bundle

FOLDER = Path(__file__).resolve().parents[1]
SECONDS = 465


def attempt(name: str, bundle: Bundle, log: Path) -> None:
    """Runs a part, in a process of its own. Its group can be ended with all that it has started."""
    os.setpgrp()
    with log.open("w") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    sys.stdout = open(sys.stdout.fileno(), "w", buffering=1, closefd=False)  # noqa: SIM115
    try:
        PARTS[name][0](bundle)
    except Failed as error:
        sys.exit(str(error))


def run(name: str, bundle: Bundle, log: Path, seconds: float) -> str:
    """Returns how the part ended. This process never loads PyTorch, and so may fork."""
    bundle.scratch.mkdir()
    log.write_text("")
    process = multiprocessing.get_context("fork").Process(target=attempt, args=(name, bundle, log))
    process.start()
    try:
        process.join(seconds)
        status = {None: "timed out", 0: "passed"}.get(process.exitcode, "failed")
    finally:
        if process.is_alive() and process.pid:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.join()
    shutil.rmtree(bundle.scratch, ignore_errors=True)
    return status


def unpack(scratch: Path) -> Path:
    """The binary, and the path on which it finds this Python's libtorch."""
    torch = importlib.util.find_spec("torch")
    if torch is None or torch.origin is None:
        sys.exit("error: this Python has no PyTorch; install torch==2.11.0")
    folders = [str(Path(torch.origin).parent / "lib"), os.environ.get("LD_LIBRARY_PATH", "")]
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))
    binary = scratch / "dsner"
    binary.write_bytes(gzip.decompress((FOLDER / "dsner.gz").read_bytes()))
    binary.chmod(0o755)
    return binary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cuda:N, or cpu to try the checks out")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), metavar="PART")
    parser.add_argument("--out", type=Path, default=Path("gpu-report"), help="for logs and report")
    parser.add_argument("--tiny", action="store_true", help="narrow encoders and few steps")
    parser.add_argument(
        "--seconds", type=float, default=SECONDS, help="for all parts, whose limits scale with it"
    )
    arguments = parser.parse_args()
    out, deadline, report = arguments.out, time.monotonic() + arguments.seconds, {}
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        binary = unpack(Path(scratch))
        for name in dict.fromkeys(arguments.only):
            part, limit = PARTS[name]
            print(f"== {name}: {part.__doc__}", flush=True)
            bundle = Bundle(FOLDER, binary, arguments.device, Path(scratch, name), arguments.tiny)
            log, started = out / f"{name}.log", time.monotonic()
            seconds = min(limit * arguments.seconds / SECONDS, deadline - started)
            status = run(name, bundle, log, max(seconds, 0))
            report[name] = {"status": status, "seconds": round(time.monotonic() - started)}
            print(log.read_text(errors="replace"), flush=True)
            summary = {"device": arguments.device, "tiny": arguments.tiny, "parts": report}
            (out / "report.json").write_text(json.dumps(summary, indent=2))
    for name, result in report.items():
        print(f"{name:10} {result['status']:10} {result['seconds']:4} s")
    sys.exit(any(result["status"] != "passed" for result in report.values()))
