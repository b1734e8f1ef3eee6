"""Packs a built binary and its launcher: build_wheel.py BINARY TORCH_VERSION FOLDER."""

import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def main(binary: str, torch_version: str, folder: str) -> None:
    version = subprocess.check_output([binary, "--version"], text=True).split()[-1]
    metadata = {
        "METADATA": [
            "Metadata-Version: 2.1",
            "Name: dsner",
            f"Version: {version}",
            "Summary: Trains a named-entity tagger from text and a dictionary",
            f"Requires-Dist: torch=={torch_version}",
        ],
        "WHEEL": [
            "Wheel-Version: 1.0",
            "Root-Is-Purelib: false",
            f"Tag: py3-none-linux_{platform.machine()}",
        ],
        "entry_points.txt": ["[console_scripts]", "dsner = dsner:main"],
    }
    with tempfile.TemporaryDirectory() as scratch:
        package, info = Path(scratch, "dsner"), Path(scratch, f"dsner-{version}.dist-info")
        (package / "bin").mkdir(parents=True)
        shutil.copy(Path(__file__).parent / "dsner" / "__init__.py", package)
        subprocess.run(["strip", "-o", package / "bin" / "dsner", binary], check=True)
        info.mkdir()
        for name, lines in metadata.items():
            (info / name).write_text("\n".join(lines) + "\n")
        Path(folder).mkdir(parents=True, exist_ok=True)
        subprocess.run([sys.executable, "-m", "wheel", "pack", "-d", folder, scratch], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
