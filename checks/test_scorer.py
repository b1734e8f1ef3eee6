"""`dsner score` against seqeval."""

import json
import random

import pytest
from seqeval.metrics import classification_report


@pytest.mark.parametrize("prefixes", ["BI", "BIES"])
def test_random_tags_score_as_in_seqeval(dsner, work, prefixes):
    rng = random.Random(1)
    tags = ["O"] * 3 + [f"{prefix}-{name}" for prefix in prefixes for name in ("LOC", "geo-loc")]
    gold = [rng.choices(tags, k=rng.randint(1, 12)) for _ in range(2000)]
    predicted = [[rng.choice(tags) if rng.random() < 0.3 else tag for tag in row] for row in gold]
    for name, rows in (("gold", gold), ("predicted", predicted)):
        lines = (json.dumps({"tokens": ["w"] * len(row), "tags": row}) for row in rows)
        (work / f"{name}.jsonl").write_text("\n".join(lines))

    ours = json.loads(dsner("score", "gold.jsonl", "predicted.jsonl", "--json"))
    theirs = classification_report(gold, predicted, output_dict=True)
    for name, scores in {"micro avg": ours, **ours["types"]}.items():
        expected = [100 * theirs[name][key] for key in ("precision", "recall", "f1-score")]
        assert [scores[key] for key in ("precision", "recall", "f1")] == pytest.approx(expected)
