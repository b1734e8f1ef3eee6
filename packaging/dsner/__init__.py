"""Starts the dsner binary with the libtorch of the PyTorch installed beside it."""

import importlib.util
import os
import sys
from pathlib import Path


def main() -> None:
    torch = importlib.util.find_spec("torch")
    if torch is None or torch.origin is None:
        sys.exit("error: PyTorch is missing; install dsner again with pip, which brings it")
    folders = [str(Path(torch.origin).parent / "lib"), os.environ.get("LD_LIBRARY_PATH", "")]
    environment = {**os.environ, "LD_LIBRARY_PATH": os.pathsep.join(filter(None, folders))}
    os.execve(Path(__file__).parent / "bin" / "dsner", ["dsner", *sys.argv[1:]], environment)
