"""Times `dsner match` against spaCy's PhraseMatcher, from the files to JSON Lines.

Usage: matching.py DSNER WORDS.parquet, where the table is a `corpus` stage's text.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ENTRIES = 1_000_000
TYPES = ["LOC", "MISC", "ORG", "PER"]


def write_inputs(words: Path, folder: Path) -> None:
    """The text as lines, and seeded names of one to three of its capitalised words."""
    import pandas as pd

    table = pd.read_parquet(words)
    lines = table.groupby("sentence_id")["word"].agg(" ".join)
    (folder / "text.txt").write_text("\n".join(lines) + "\n")
    (folder / "line.txt").write_text(lines[0] + "\n")
    vocabulary = sorted({word for word in table["word"] if word.istitle() and word.isalpha()})
    rng = random.Random(1)
    names: dict[str, str] = {}
    while len(names) < ENTRIES:
        names[" ".join(rng.choices(vocabulary, k=rng.randint(1, 3)))] = rng.choice(TYPES)
    (folder / "names.tsv").write_text("".join(f"{name}\t{kind}\n" for name, kind in names.items()))


def match_with_spacy(names: Path, text: Path) -> None:
    """As spaCy's manual advises: a blank pipeline, and patterns from the tokenizer alone."""
    import spacy
    from spacy.matcher import PhraseMatcher
    from spacy.util import filter_spans

    tokenizer = spacy.blank("en").tokenizer
    matcher = PhraseMatcher(tokenizer.vocab)
    rows = [line.split("\t") for line in names.read_text().splitlines()]
    for kind in TYPES:
        matcher.add(kind, list(tokenizer.pipe(name for name, label in rows if label == kind)))
    for doc in tokenizer.pipe(text.read_text().splitlines()):
        spans = [
            {"start": span.start_char, "end": span.end_char, "label": span.label_}
            for span in filter_spans(matcher(doc, as_spans=True))
        ]
        print(json.dumps({"text": doc.text, "spans": spans}))


def measure(title: str, command: list[str | Path], output: Path) -> float:
    with output.open("w") as lines:
        started = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=lines).pid, 0)
        seconds = time.perf_counter() - started
    if status:
        sys.exit(f"{title} failed")
    found = sum(len(json.loads(line)["spans"]) for line in output.read_text().splitlines())
    print(f"{title:28}{seconds:6.1f} s{usage.ru_maxrss / 1024:7.0f} MiB{found:7} matches")
    return seconds


def main(dsner: str, words: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # In a process of its own, since a child's peak memory starts from its parent's.
        subprocess.check_call([sys.executable, __file__, "--inputs", words, folder])
        names, text, output = folder / "names.tsv", folder / "text.txt", folder / "out.jsonl"
        match: list[str | Path] = [
            dsner,
            "match",
            "--case=sensitive",
            "--variants=none",
            "--dict",
            names,
        ]
        measure("dsner, building alone", [*match, folder / "line.txt"], output)
        ours = measure("dsner", [*match, text], output)
        theirs = measure("spaCy", [sys.executable, __file__, "--spacy", names, text], output)
        print(f"dsner is {theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--inputs", words, folder]:
            write_inputs(Path(words), Path(folder))
        case ["--spacy", names, text]:
            match_with_spacy(Path(names), Path(text))
        case [dsner, words]:
            main(dsner, Path(words))
        case _:
            sys.exit(__doc__)
