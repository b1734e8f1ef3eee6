"""The bundle for a real GPU. Nothing here says that its checks pass on one."""

import json
import subprocess
import sys

import roberta
import stand_in
import torch
import transformers
import workload
from conftest import BINARY
from gpu import pack, parts

# Runs the bundle as on a machine that has PyTorch alone.
BARE = """
import runpy, sys
sys.modules.update(dict.fromkeys("transformers pandas pyarrow numpy safetensors".split()))
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


def test_it_needs_only_pytorch_and_goes_on_after_a_part_that_fails(tmp_path):
    pack.pack(BINARY, tmp_path / "bundle")
    (tmp_path / "bundle/pipelines/tiny.toml").write_text("broken")
    done = subprocess.run(
        [sys.executable, "-I", "-c", BARE, "bundle", "--tiny", "--only", "resume", "eager"],
        cwd=tmp_path,
        env=stand_in.environment("H100", tmp_path / "records"),
        capture_output=True,
        text=True,
    )
    report = json.loads((tmp_path / "gpu-report/report.json").read_text())["parts"]
    statuses = {name: part["status"] for name, part in report.items()}
    assert statuses == {"resume": "failed", "eager": "passed"}, done.stdout + done.stderr
    assert done.returncode == 1 and "step_vs_tuned" in done.stdout


def test_the_comparison_tells_made_up_values_from_real_ones(pipelines, tmp_path, monkeypatch):
    bundle = parts.Bundle(pipelines.parent, BINARY, "cuda", tmp_path, tiny=True)
    real = parts.outcome(bundle, "mean-teacher", "cpu", "fp32")
    for name, value in stand_in.environment("H100", tmp_path / "records").items():
        monkeypatch.setenv(name, value)
    made_up = parts.outcome(bundle, "mean-teacher", "cuda", "fp32")
    assert real and real.keys() == made_up.keys()
    for name, values in real.items():
        assert parts.TOLERANCES["fp32"] < parts.gap(values, made_up[name]) < float("inf"), name


def test_the_baselines_own_roberta_is_that_of_transformers(tmp_path):
    torch.manual_seed(1)
    ours = roberta.TokenClassifier(roberta.Shape(2, 64, 20), workload.TAGS).eval()
    ours.save(tmp_path / "model")
    theirs = transformers.AutoModelForTokenClassification.from_pretrained(tmp_path / "model")
    ids = torch.tensor([[0, 5, 9, 7, 2], [0, 11, 2, 1, 1]])
    left, right = (model(input_ids=ids, attention_mask=ids != 1).logits for model in (ours, theirs))
    assert torch.allclose(left, right, atol=1e-6)
