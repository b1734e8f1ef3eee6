"""Runs each stage on a corpus and on ten copies of it, and prints its time and peak memory.

Usage: scaling.py DSNER CORPUS_FOLDER, where the folder is a `corpus` stage's with distant labels.
Training takes the same few steps at both sizes, so its time is that of those sentences.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

PIPELINE = """extends = "recipes/censor"
stages.corpus = { train = "train.jsonl", distant = "train.jsonl" }
kinds.warm_up.steps = 20
stages.self_train = { steps = 12, iteration_steps = 12, followed_sentences = 1 }
"""
STAGES = ["corpus", "match", "denoise", "tokenize", "warm_up_b", "warm_up_a", "self_train", "audit"]


def measure(dsner: Path, folder: Path, stage: str) -> tuple[float, float]:
    """Seconds and MiB. Earlier stages are cached, so the largest process is this stage's."""
    command = ["/usr/bin/time", "--format=%M", str(dsner), "run", "scaled.toml", "--until", stage]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    manifest = json.loads((folder / "artifacts/scaled" / stage / "manifest.json").read_text())
    return manifest["seconds"], int(done.stderr.split()[-1]) / 1024


def main(dsner: Path, corpus: Path) -> None:
    words = pd.read_parquet(corpus / "train_text.parquet")
    table = words.merge(pd.read_parquet(corpus / "distant_labels.parquet"))
    sentences = table.groupby("sentence_id").agg(tokens=("word", list), tags=("tag", list))
    lines = sentences.to_json(orient="records", lines=True)
    results = {}
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (folder / "train.jsonl").write_text(lines * copies)
            (folder / "scaled.toml").write_text(PIPELINE)
            results[copies] = [measure(dsner, folder, stage) for stage in STAGES]
    print(f"{len(words)} words, and ten times as many")
    for stage, small, large in zip(STAGES, results[1], results[10], strict=True):
        print(f"{stage:12}{small[0]:7.1f}{large[0]:7.1f} s{small[1]:7.0f}{large[1]:7.0f} MiB")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
