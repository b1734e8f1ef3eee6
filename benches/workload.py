"""What both sides of the benchmark run: seeded encoders of the real shapes, and sentences."""

import json
import random
from pathlib import Path

import roberta
import torch

Sentence = list[list[int]]
"""The piece ids of each word."""

TAGS = ["O"] + [f"{part}-{name}" for name in ("LOC", "MISC", "ORG", "PER") for part in "BI"]
VOCABULARY = 50265
START, PADDING, END, UNKNOWN = range(4)
LAYERS = (12, 6)
HIDDEN = 768


def word_tokenizer(words: list[str]) -> str:
    """A tokenizer.json in which each of these words is one piece."""
    vocabulary = {word: at for at, word in enumerate(["<s>", "<pad>", "</s>", "<unk>", *words])}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "post_processor": {"type": "BertProcessing", "cls": ["<s>", START], "sep": ["</s>", END]},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "<unk>"},
    }
    return json.dumps(tokenizer)


def write_models(folder: Path, tokenizer: str, hidden: int = HIDDEN) -> list[Path]:
    """RoBERTa and DistilRoBERTa with random weights, on which speed does not depend."""
    paths = [folder / f"encoder-{layers}" for layers in LAYERS]
    for layers, path in zip(LAYERS, paths, strict=True):
        torch.manual_seed(layers)
        roberta.TokenClassifier(roberta.Shape(layers, hidden, VOCABULARY), TAGS).save(path)
        (path / "tokenizer.json").write_text(tokenizer, encoding="utf-8")
    return paths


def pieces(sentence: Sentence) -> int:
    return sum(map(len, sentence)) + 2


def sentences(table: Path | None) -> list[Sentence]:
    """A `tokenize` stage's sentences, shuffled; or without one, random ones of like lengths."""
    rng = random.Random(1)
    if table is None:
        lengths = [1 + int(rng.gammavariate(1.5, 9.3)) for _ in range(20_000)]
        sizes = [rng.choices([1, 2, 3], [80, 13, 7], k=length) for length in lengths]
        found = [[rng.choices(range(4, VOCABULARY), k=size) for size in words] for words in sizes]
    else:
        import pandas as pd

        groups = pd.read_parquet(table).groupby("sentence_id")["piece_ids"]
        found = [[ids.tolist() for ids in words] for _, words in groups]
    rng.shuffle(found)
    # The authors' code cuts sentences off here, and every side must do the same work.
    return [sentence for sentence in found if pieces(sentence) <= 128]
