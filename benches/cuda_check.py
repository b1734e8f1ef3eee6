"""Checks CUDA against the CPU, runs the demo on it, then runs the benchmark.

It needs a binary and Python's torch, transformers and pandas: no network, Rust or model files.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import bench
import pandas as pd
import torch
import workload

DEMO = Path(__file__).parent.parent / "data/demo"

# Learning rates are tiny and attention dropout is off, so that every device sees the same masks
# and nearly the same weights.
COMPARISON = """
warm_up.steps=4 warm_up.learning_rate=1e-5 warm_up.frozen=false warm_up.momentum=0
self_train.steps=3 self_train.batch_size=4 self_train.learning_rate=1e-6 self_train.pass_layers=2
self_train.delta=1 self_train.dev_sentences=8 self_train.followed_sentences=4
warm_up.dev_sentences=8 warm_up.decoding=argmax self_train.decoding=argmax
"""
TRAINING = "warm_up.epochs=20 warm_up.frozen=false warm_up.momentum=0.5"


def run(
    binary: Path, folder: Path, models: list[Path], device: str, settings: str, *more: str
) -> Path:
    """Runs the demo in a cache of its own, since the device is not part of a key."""
    encoders = zip(("tokenize", "warm_up_a", "warm_up_b"), (models[0], *models), strict=True)
    overrides = [f"{stage}.encoder={model}" for stage, model in encoders] + settings.split()
    options = [part for setting in overrides for part in ("--set", setting)]
    command = [str(binary), "run", "demo", "--device", device, "--artifacts", str(folder)]
    subprocess.run([*command, *options, *more], check=True, stdout=sys.stderr)
    return folder / "demo"


def compare(expected: Path, found: Path, tolerance: float) -> bool:
    """Losses and gradient norms cover forward, backward and the optimiser; the log, selection."""
    agrees = True
    columns = [
        (f"{stage}/steps", column)
        for stage in ("warm_up_a", "warm_up_b", "self_train")
        for column in ("loss", "gradient_norm")
    ] + [("self_train/pseudo_labels", "confidence"), ("self_train/pseudo_labels", "uncertainty")]
    for table, column in columns:
        left, right = (pd.read_parquet(run / table)[column] for run in (expected, found))
        gap = (left - right).abs().mean() / left.abs().mean()
        print(f"  {table} {column}: off by {gap:.2g} of its size")
        agrees &= len(left) == len(right) and bool(gap <= tolerance)
    return agrees


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--device", default="cuda", help="cpu tries out this script without a GPU")
    arguments = parser.parse_args()
    binary, device = arguments.binary.resolve(), arguments.device
    folders = [str(Path(torch.__file__).parent / "lib"), os.environ.get("LD_LIBRARY_PATH", "")]
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))

    failures = []
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        words = sorted(set(re.findall(r"\w+|\S", (DEMO / "train.txt").read_text())))
        models = workload.write_models(scratch, words)

        def briefly(name: str, device: str, precision: str) -> Path:
            settings = (
                f"{COMPARISON} warm_up.precision={precision} self_train.precision={precision}"
            )
            return run(binary, scratch / name, models, device, settings, "--until", "self_train")

        expected = briefly("reference", "cpu", "fp32")
        for precision, tolerance in (("fp32", 0.005), ("bf16", 0.2)):
            found = briefly(precision, device, precision)
            print(f"{device} in {precision} against the CPU in fp32:")
            if not compare(expected, found, tolerance):
                failures.append(f"{precision} differs from the CPU by more than {tolerance}")

        trained = run(binary, scratch / "trained", models, device, TRAINING)
        losses = pd.read_parquet(trained / "warm_up_a/steps")["loss"]
        f1 = json.loads((trained / "evaluate/metrics.json").read_text())["f1"]
        print(f"the demo: loss {losses.iloc[0]:.3f} to {losses.iloc[-1]:.3f}, test F1 {f1:.1f}")
        if f1 == 0:
            failures.append("the demo learnt nothing")
    print(json.dumps(bench.measure(binary, device, None, 15)))
    if failures:
        sys.exit("failed: " + "; ".join(failures))


if __name__ == "__main__":
    main()
