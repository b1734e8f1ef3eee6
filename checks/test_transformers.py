"""Our encoders against Python's, on real weights."""

import json
import subprocess

import pytest
import torch
import transformers
from conftest import RELEASE, ROOT, overrides
from safetensors.torch import load_file
from tokenizers.pre_tokenizers import ByteLevel

PRETRAINED = [
    "FacebookAI/roberta-base",
    "google-bert/bert-base-cased",
    "FacebookAI/xlm-roberta-base",
    "distilbert/distilbert-base-uncased",
    "answerdotai/ModernBERT-base",
]
SMALL = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2}
# Configurations with random weights, each with the model whose tokenizer it borrows.
RANDOM = {
    "camembert": (transformers.CamembertConfig(vocab_size=50265, **SMALL), PRETRAINED[0]),
    "electra": (transformers.ElectraConfig(embedding_size=16, **SMALL), PRETRAINED[3]),
    "modernbert-with-biases": (
        transformers.ModernBertConfig(
            local_attention=8,
            layer_types=["sliding_attention", "full_attention"] * 2,
            **dict.fromkeys(["norm_bias", "attention_bias", "mlp_bias", "classifier_bias"], True),
            **SMALL,
        ),
        PRETRAINED[4],
    ),
}
LINES = (ROOT / "data/demo/train.txt").read_text().splitlines()
# The second to last is longer than the reach of ModernBERT's sliding window.
SENTENCES = [line.split() for line in [*LINES[:5], " ".join(LINES[5:12])]]
SENTENCES += [["Zürich", "İyi", "北京", "3.50", "x" * 30]]


def first_piece_logits(model, tokenizer):
    encoded = tokenizer(SENTENCES, is_split_into_words=True, padding=True, return_tensors="pt")
    logits = model(**encoded).logits
    rows = [
        logits[row, encoded.word_to_tokens(row, word).start]
        for row, words in enumerate(SENTENCES)
        for word in range(len(words))
    ]
    return torch.stack(rows)


@pytest.mark.parametrize("encoder", [*PRETRAINED, *RANDOM])
def test_logits_and_gradients_match(encoder, tmp_path):
    tokenizer = encoder
    if encoder in RANDOM:
        (config, tokenizer), encoder = RANDOM[encoder], tmp_path / "encoder"
        torch.manual_seed(0)
        random = transformers.AutoModelForTokenClassification.from_config(config)
        for weight in random.parameters():
            weight.data += 0.1 * torch.randn_like(weight)
        random.save_pretrained(encoder)
        transformers.AutoTokenizer.from_pretrained(tokenizer).save_pretrained(encoder)
    (tmp_path / "sentences.json").write_text(json.dumps(SENTENCES))
    subprocess.run([RELEASE / "examples/probe", encoder, tmp_path], check=True)
    ours = load_file(tmp_path / "probe.safetensors")
    load = transformers.AutoModelForTokenClassification.from_pretrained

    saved = load(tmp_path).eval()
    with torch.no_grad():
        reloaded = first_piece_logits(saved, transformers.AutoTokenizer.from_pretrained(tmp_path))

    model = load(encoder, num_labels=3, ignore_mismatched_sizes=True).eval()
    model.classifier.load_state_dict(saved.classifier.state_dict())
    reference = transformers.AutoTokenizer.from_pretrained(tokenizer)
    if isinstance(reference.backend_tokenizer.pre_tokenizer, ByteLevel):
        reference.backend_tokenizer.pre_tokenizer = ByteLevel(add_prefix_space=True)
    logits = first_piece_logits(model, reference)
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
