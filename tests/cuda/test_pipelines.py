"""Every kind of stage, method and encoder goes through `--device cuda`, on three generations."""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch

import pytest
from gpu.lab import CASES

PRECISIONS = {"H100": "bf16", "A100": "bf16", "T4": "fp32"}
WORK = [*CASES, "resume"]
TRAINING = {"warm_up", "self_train", "mean_teacher"}

# The most launches that a step may take, by case and stage; the first match counts. A default step
# has too little arithmetic to keep a GPU busy, so its launches are its time. Each budget is about a
# tenth above the count, which `just stand-in` prints.
BUDGETS = {
    "default warm_up*": 330,
    "default self_train": 1010,
    "* warm_up*paper": 315,
    "* self_train*paper": 1170,
    "* warm_up*modernbert": 300,
    "* self_train*modernbert": 1050,
    "* warm_up*": 235,
    "* self_train*": 880,
    "* mean_teacher*bilstm": 830,
    "* mean_teacher*encoder": 80,
}


def perform(machine, work):
    """Returns the log."""
    if work != "resume":
        return machine.lab.run_case(work).stderr
    settings = ["self_train.steps=40", "self_train.iteration_steps=2"]
    return machine.lab.run_interrupted("tiny", settings, ["self_train"])


@pytest.fixture(scope="module")
def runs(machine, trained):
    """For each card and piece of work, its machine and its future log. They run side by side."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        started = {("H100", "default"): (trained, pool.submit(lambda: trained.log))}
        for card in PRECISIONS:
            for work in WORK:
                if (card, work) not in started:
                    made = machine(card)
                    started[card, work] = made, pool.submit(perform, made, work)
    return started


@pytest.mark.parametrize("work", WORK)
@pytest.mark.parametrize("card", PRECISIONS)
def test_it_runs_with_no_wait_in_a_step_and_within_its_launches(runs, card, work):
    machine, log = runs[card, work]
    assert f"cuda:0, where precision auto is {PRECISIONS[card]}" in log.result()
    assert "Warning:" not in log.result(), "libtorch has complained"
    for process in machine.processes:
        assert process.faults() == [], process.stage
        if not process.stage:
            assert process.contexts == [], "the driver holds a GPU"
        if process.kind in TRAINING:
            name = f"{work} {process.stage}"
            budget = next(most for pattern, most in BUDGETS.items() if fnmatch(name, pattern))
            assert process.launches, f"{name} marks no step"
            assert 20 < max(process.launches) <= budget, name
        if process.kind in ("warm_up", "self_train", "export", "evaluate", "tag"):
            assert process.contexts == [0], process.stage
            assert not any("math" in name for name in process.attention), process.stage


@pytest.mark.parametrize("card", PRECISIONS)
def test_tag_runs(machine, trained, card):
    tagger = machine(card)
    assert len(tagger.lab.tag(trained.lab.artifacts / "default/export").stdout.splitlines()) == 2
    (process,) = tagger.processes
    assert process.attention == {"efficient_attention"}


def test_no_kind_of_stage_or_encoder_is_left_out(runs, machine, tmp_path):
    """The binary lists those that it has when it is given one that it has not."""
    ran = [one for (card, _), run in runs.items() if card == "T4" for one in run[0].processes]
    refusal = machine("T4").fails("tiny", ["audit.kind=zzz"])
    kinds = re.findall(r"`(\w+)`", refusal.split("choose from")[1])
    assert {process.kind for process in ran if process.kind} == set(kinds)

    unknown = shutil.copytree(
        runs["T4", "default"][0].lab.pipelines / "encoders/bert", tmp_path / "e"
    )
    (unknown / "config.json").write_text('{"model_type": "zzz"}')
    refusal = machine("T4").fails("tiny", [f"warm_up_a.encoder={unknown}"], "--until", "warm_up_a")
    families = set(re.search(r"use one of (.*)", refusal)[1].split(", ")) - {"roberta"}
    assert {f"self_train@encoder-{family}" for family in families} <= {one.stage for one in ran}
