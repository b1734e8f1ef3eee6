"""Our encoders against Python's, on real weights."""

import json
import subprocess

import pytest
import torch
import transformers
from conftest import RELEASE, ROOT, overrides
from safetensors.torch import load_file

ENCODERS = [
    "FacebookAI/roberta-base",
    "distilbert/distilroberta-base",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-uncased",
    "FacebookAI/xlm-roberta-base",
]
LINES = (ROOT / "data/demo/train.txt").read_text().splitlines()
SENTENCES = [line.split() for line in LINES[:14]] + [["Zürich", "İyi", "北京", "3.50", "x" * 30]]


def first_piece_logits(model, tokenizer):
    encoded = tokenizer(SENTENCES, is_split_into_words=True, padding=True, return_tensors="pt")
    logits = model(**encoded).logits
    rows = [
        logits[row, encoded.word_to_tokens(row, word).start]
        for row, words in enumerate(SENTENCES)
        for word in range(len(words))
    ]
    return torch.stack(rows)


@pytest.mark.parametrize("encoder", ENCODERS)
def test_logits_and_gradients_match(encoder, tmp_path):
    (tmp_path / "sentences.json").write_text(json.dumps(SENTENCES))
    subprocess.run([RELEASE / "examples/probe", encoder, tmp_path], check=True)
    ours = load_file(tmp_path / "probe.safetensors")
    load = transformers.AutoModelForTokenClassification.from_pretrained

    saved = load(tmp_path).eval()
    with torch.no_grad():
        reloaded = first_piece_logits(saved, transformers.AutoTokenizer.from_pretrained(tmp_path))

    model = load(encoder, num_labels=3).eval()
    model.classifier.load_state_dict(saved.classifier.state_dict())
    spacing = {"add_prefix_space": True} if model.config.model_type == "roberta" else {}
    logits = first_piece_logits(
        model, transformers.AutoTokenizer.from_pretrained(encoder, **spacing)
    )
    for found in (ours["packed"], ours["alone"], reloaded):
        assert (found - logits).abs().max() < 1e-3

    torch.nn.functional.cross_entropy(logits, torch.arange(len(logits)) % 3).backward()
    for name, weight in model.named_parameters():
        assert (ours[name] - weight.grad).abs().max() <= 1e-3 * weight.grad.abs().max() + 1e-7, name
    for file in tmp_path.glob("*.safetensors"):
        file.unlink()


def test_the_papers_recipe_trains_the_real_encoders(dsner, work):
    demo = ROOT / "data/demo"
    (work / "few.jsonl").write_text("".join((demo / "dev.jsonl").open().readlines()[:10]))
    (work / "real.toml").write_text('extends = ["demo", "recipes/paper"]\n')
    settings = ["corpus.dev=few.jsonl", "corpus.test=few.jsonl", "self_train.followed_sentences=2"]
    for kind in ("warm_up", "self_train"):
        settings += [f"{kind}.steps=2", f"{kind}.batch_size=2"]
    dsner("run", "real.toml", *overrides(*settings))
    events = json.loads(
        dsner("audit", "real.toml", "--iteration", "2", "--outcome", "peer", "--json")
    )
    assert {event["network"] for event in events} == {"a", "b"}
    assert all(0 < event["uncertainty"] < 0.25 for event in events)


def test_the_exported_folder_tags_alike_in_a_python_pipeline(dsner, demo, work):
    dsner_tags = [
        json.loads(line) for line in dsner("tag", "demo", ROOT / "data/demo/train.txt").splitlines()
    ]
    tag = transformers.pipeline(
        "token-classification", model=str(demo / "export"), aggregation_strategy="first"
    )
    ours, theirs = set(), set()
    for number, record in enumerate(dsner_tags):
        ours |= {(number, span["label"], span["text"].replace(" ", "")) for span in record["spans"]}
        text = " ".join(record["tokens"])
        theirs |= {
            (number, found["entity_group"], text[found["start"] : found["end"]].replace(" ", ""))
            for found in tag(text)
        }
    # dsner may compute in bf16, which tips a few close calls.
    assert len(ours) > 100
    assert len(ours & theirs) > 0.9 * len(ours | theirs)
