"""Packs what a GPU machine with only PyTorch needs for the checks: pack.py BINARY FOLDER."""

import gzip
import os
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

import huggingface_hub

from . import lab

ROOT = Path(__file__).parents[2]
LIMIT = 60 << 20
MODULES = ["baseline", "bench", "roberta", "workload"]
MODULES += [f"gpu/{name}" for name in ("__init__", "check", "lab", "parts")]
MAIN = "from gpu.check import main\n\nmain()\n"


def copy_data(mirror: Path) -> None:
    """CoNLL03's files, as DSNER_MIRROR lays them out. The pipeline checks their checksums."""
    pipeline = (ROOT / "pipelines/benchmarks/conll03.toml").read_text()
    for url, path in re.findall(r'"(https://raw\.githubusercontent\.com/(.+))"', pipeline):
        (mirror / path).parent.mkdir(parents=True, exist_ok=True)
        if own := os.environ.get("DSNER_MIRROR"):
            shutil.copyfile(Path(own, path), mirror / path)
        else:
            urllib.request.urlretrieve(url, mirror / path)


def pack(binary: Path, folder: Path) -> None:
    (folder / "gpu").mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        stripped = Path(scratch, "dsner")
        subprocess.run(["strip", "-o", stripped, binary], check=True)
        (folder / "dsner.gz").write_bytes(gzip.compress(stripped.read_bytes(), 6))
    for module in MODULES:
        shutil.copyfile(ROOT / f"benches/{module}.py", folder / f"{module}.py")
    (folder / "__main__.py").write_text(MAIN)
    lab.lay_out(folder / "pipelines")
    copy_data(folder / "mirror")
    tokenizer = huggingface_hub.hf_hub_download("FacebookAI/roberta-base", "tokenizer.json")
    shutil.copyfile(tokenizer, folder / "tokenizer.json")

    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    if size >= LIMIT:
        sys.exit(f"error: the bundle has {size >> 20} MiB, and must stay under {LIMIT >> 20}")
    print(f"{folder} has {size / 2**20:.1f} MiB. Copy it to a GPU, and run: python {folder.name}")


if __name__ == "__main__":
    pack(*map(Path, sys.argv[1:]))
