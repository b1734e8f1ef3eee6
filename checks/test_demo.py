"""The demo's tagger, trained with real weights and the default settings."""

import json
import runpy
import shutil

import pytest
from conftest import ROOT

TEST = [json.loads(line) for line in (ROOT / "data/demo/test.jsonl").read_text().splitlines()]


def test_the_demo_reaches_its_published_score(demo):
    metrics = json.loads((demo / "evaluate/metrics.json").read_text())
    # Processors round differently, which moves the score by a point or two.
    assert metrics["f1"] > 92
    assert metrics["dictionary"]["f1"] < 35


def documents():
    """Sentences, sentences in brackets, a long document, and one with no end of a sentence."""
    texts = [record["text"] for record in TEST]
    bracketed = [f'("{text[:-1]}")/{texts[0]}' for text in texts[1:20]]
    unbroken = "; ".join(text[:-1] for text in texts[:70])
    return ["", *texts[:30], *bracketed, " ".join(texts[30:]), unbroken]


@pytest.mark.parametrize(
    "decoder", [None, {"search": "drop_strays", "merge": False}], ids=["exported", "strays"]
)
def test_the_python_file_tags_as_dsner_does(decoder, demo, dsner, tmp_path):
    model = shutil.copytree(demo / "export", tmp_path / "model")
    if decoder:
        stored = json.loads((model / "dsner.json").read_text())
        (model / "dsner.json").write_text(json.dumps(stored | {"decoder": decoder}))
    texts = documents()
    (tmp_path / "in.jsonl").write_text("".join(json.dumps({"text": it}) + "\n" for it in texts))
    tag = runpy.run_path(str(model / "tagger.py"))["tag"]

    def entities(tagged):
        return {
            (number, span["start"], span["end"], span["label"], span["text"])
            for number, spans in enumerate(tagged)
            for span in spans
        }

    lines = dsner("tag", model, tmp_path / "in.jsonl").splitlines()
    ours = entities(json.loads(line)["spans"] for line in lines)
    theirs = entities(map(tag, texts))
    shutil.rmtree(model)
    assert max(start for _, start, *_ in theirs) > 5000
    assert len(ours) > 200
    # The F1 of one against the other.
    assert 200 * len(ours & theirs) / (len(ours) + len(theirs)) > 98.5
