"""Cross-checks of the built binary against other software, real weights and the benchmark data."""

import os
import subprocess
from pathlib import Path

import pytest
import torch
import transformers

ROOT = Path(__file__).parent.parent
RELEASE = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release"


@pytest.fixture(scope="session")
def work(tmp_path_factory):
    return tmp_path_factory.mktemp("work")


@pytest.fixture(scope="session")
def dsner(work):
    """Runs the binary in one scratch folder, and returns its standard output."""

    def run(*arguments):
        done = subprocess.run(
            [RELEASE / "dsner", *arguments], cwd=work, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def overrides(*settings):
    return [part for setting in settings for part in ("--set", setting)]


@pytest.fixture(scope="session")
def tiny(work):
    """Overrides that make both encoders a tiny random RoBERTa with the real tokenizer."""
    torch.manual_seed(0)
    config = transformers.RobertaConfig(
        vocab_size=50265,
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=514,
    )
    transformers.RobertaModel(config).save_pretrained(work / "tiny")
    transformers.AutoTokenizer.from_pretrained("FacebookAI/roberta-base").save_pretrained(
        work / "tiny"
    )
    return overrides("tokenize.encoder=./tiny", "warm_up.encoder=./tiny")


@pytest.fixture(scope="session")
def demo(dsner, work):
    """The artifacts of the demo, as a user gets them: real weights, and no setting changed."""
    dsner("run", "demo")
    return work / "artifacts" / "demo"
