"""Prints a seeded random part of a benchmark's dev set or name list, for runs with less to go on.

scarce.py dev artifacts/NAME/corpus 100 > dev.conll
scarce.py names LIST.txt 0.2 > fewer.txt
"""

import argparse
import random
from pathlib import Path

import pandas as pd


def dev_sentences(corpus: Path) -> list[str]:
    rows = pd.read_parquet(corpus / "dev_text.parquet")
    rows["line"] = (
        rows["word"] + "\t" + pd.read_parquet(corpus / "dev_labels.parquet")["tag"] + "\n"
    )
    return list(rows.groupby("sentence_id")["line"].agg("".join))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["dev", "names"])
    parser.add_argument("source", type=Path)
    parser.add_argument("size", type=float, help="a number of sentences, or a share of the names")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if args.what == "dev":
        items = dev_sentences(args.source)
        count = round(args.size)
    else:
        items = args.source.read_text(encoding="utf-8").splitlines()
        count = round(args.size * len(items))
    for index in sorted(random.Random(args.seed).sample(range(len(items)), count)):
        print(items[index])


if __name__ == "__main__":
    main()
