"""The shipped pipelines on the real benchmark files."""

import json

import pandas as pd
import pytest
from conftest import overrides

TWINNED = ["conll03", "twitter", "webpage", "wikigold"]
PIPELINES = [*TWINNED, *(f"{name}-paper" for name in TWINNED), "bc5cdr", "conll03-dict"]
PIPELINES += ["ncbi-doid"]


def score(dsner, work, gold, predicted):
    for name, table in (("gold", gold), ("predicted", predicted)):
        sentences = pd.read_parquet(table).fillna("O").groupby("sentence_id")["tag"].agg(list)
        lines = (json.dumps({"tokens": ["w"] * len(tags), "tags": tags}) for tags in sentences)
        (work / f"{name}.jsonl").write_text("\n".join(lines))
    scores = json.loads(dsner("score", "gold.jsonl", "predicted.jsonl", "--json"))
    return [scores[key] for key in ("precision", "recall", "f1")]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("wikigold", [47.90, 47.63, 47.76]),
        ("webpage", [62.60, 45.14, 52.45]),
        ("conll03", [82.38, 62.33, 70.97]),
    ],
)
def test_distant_labels_score_as_published(dsner, work, name, expected):
    dsner("run", name, "--until", "match")
    stages = work / "artifacts" / name
    found = score(
        dsner, work, stages / "corpus/gold_labels.parquet", stages / "match/labels.parquet"
    )
    assert found == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("name", "case", "f1"),
    [
        ("bc5cdr", "ignore", 71.3),
        ("bc5cdr", "sensitive", 65.3),
        ("conll03-dict", "sensitive", 64.5),
    ],
)
def test_dictionaries_alone_score_as_other_matchers_do(dsner, work, name, case, f1):
    dsner("run", name, "--until", "match", *overrides(f"match.case={case}"))
    stages = work / "artifacts" / name
    found = score(
        dsner, work, stages / "corpus/test_labels.parquet", stages / "match/test_labels.parquet"
    )
    assert found[2] == pytest.approx(f1, abs=0.4)


@pytest.mark.parametrize("name", PIPELINES)
def test_a_shortened_run_reaches_the_end(dsner, tiny, work, name):
    dsner("run", name, *tiny, *overrides("warm_up.steps=3", "self_train.steps=3"))
    stages = work / "artifacts" / name
    assert json.loads((stages / "evaluate/metrics.json").read_text())["gold"] > 100
    assert set(pd.read_parquet(stages / "self_train/pseudo_labels")["iteration"]) == {1, 2, 3}


def test_a_shortened_mean_teacher_runs_on_the_real_wordnet(dsner, work):
    settings = ["mean_teacher.steps=6", "mean_teacher.word_noise.synonym=2"]
    dsner("run", "conll03-mean-teacher", *overrides(*settings))
    stages = work / "artifacts" / "conll03-mean-teacher"
    rows = pd.read_parquet(stages / "mean_teacher/predictions").query("iteration == 3")
    truth = pd.read_parquet(stages / "mentions/truth.parquet").rename(columns={"type": "truth"})
    assert rows.type.value_counts().tolist() == [10] * 4
    untyped = rows[rows.type.isna()].merge(truth)
    accuracy = json.loads((stages / "evaluate/metrics.json").read_text())["accuracy"]
    assert len(untyped) == 20_768
    assert accuracy == pytest.approx(100 * (untyped.teacher_type == untyped.truth).mean())
