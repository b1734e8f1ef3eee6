"""The choice of a device, and what the user is told when it cannot be had."""

import pytest
import stand_in
from conftest import WARM_UP
from gpu.lab import Failed


def plan(machine):
    lab = machine.lab
    command = [str(lab.binary), "plan", "demo", "--device", lab.device]
    return lab.call([*command, "--artifacts", str(lab.artifacts)]).stderr


@pytest.mark.parametrize(
    ("card", "driver", "words"),
    [
        ("V100", 13000, ["V100 has compute capability 7.0", "whl/cu126"]),
        ("A100", 12040, ["serves CUDA 12.4", "needs driver 580", "whl/cu126"]),
    ],
)
def test_an_old_card_or_driver_is_told_what_to_install(machine, card, driver, words):
    refusal = machine(card, driver=driver).fails("tiny")
    fallback = plan(machine(card, "auto", driver=driver))
    assert "warning: using the CPU, as" in fallback and "device: cpu" in fallback
    for message in (refusal, fallback):
        assert all(word in message for word in words), message
        assert "panicked" not in message


def test_auto_says_that_the_gpus_are_hidden(machine):
    hidden = machine("H100", "auto", variables={"CUDA_VISIBLE_DEVICES": ""})
    assert 'using the CPU, as CUDA_VISIBLE_DEVICES="" shows no GPU' in plan(hidden)


def test_the_precision_is_that_of_the_card_in_use(machine):
    visible = machine("P400,H100", variables={"CUDA_VISIBLE_DEVICES": "1"})
    assert "cuda:0, where precision auto is bf16" in plan(visible)
    assert "cuda:1, where precision auto is fp32" in plan(machine("H100,T4", "cuda:1"))
    assert "the last visible GPU is cuda:1" in machine("H100,T4", "cuda:2").fails("tiny")


def test_auto_passes_over_lesser_cards_and_leaves_them_alone(machine, trained):
    mixed = machine("P400,T4,A100", "auto", like=trained)
    assert "cuda:2, where precision auto is bf16" in mixed.lab.run(*WARM_UP).stderr
    assert [process.contexts for process in mixed.processes if process.contexts] == [[2]]


def test_the_forecast_leaves_the_gpu_to_the_stages(machine, trained):
    """Only a long training gets a forecast. This one ends at once, for want of memory."""
    long = machine("H100", like=trained, memory=0)
    assert "out of memory" in long.fails("tiny", ["warm_up.steps=1000000"], "--until", "warm_up_a")
    assert [process.contexts for process in long.processes if not process.stage] == [[]]


def test_nvrtc_finds_its_builtins(machine, trained):
    tagger = machine("H100", nvrtc=stand_in.NVRTC)
    tagger.lab.tag(trained.lab.artifacts / "default/export")
    assert tagger.processes[0].of("nvrtc") == [["0"]]


@pytest.mark.parametrize(
    "stage", ["warm_up_a", "self_train", "export", "evaluate", "tag", "mean_teacher", "the command"]
)
def test_a_lack_of_memory_is_explained(machine, trained, stage):
    full = machine("H100", like=trained, memory=0)
    with pytest.raises(Failed) as failure:
        if stage == "the command":
            full.lab.tag(trained.lab.artifacts / "default/export")
        pipeline = "bilstm" if stage == "mean_teacher" else "default"
        full.lab.run(pipeline, [], "--until", stage, "--force", stage)
    assert "the device ran out of memory: " in str(failure.value)
    assert "panicked" not in str(failure.value)
