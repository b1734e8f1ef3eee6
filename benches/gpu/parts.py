"""What is checked on a GPU. Each part prints its findings, and raises if it fails."""

import filecmp
import json
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .lab import CASES, Failed, Lab

# How far a device may be from the CPU in fp32: the mean difference, over the mean size.
TOLERANCES = {"fp32": 0.01, "bf16": 0.2}
# A table, a column of it that holds text, and the columns to compare. Losses and gradient norms
# cover the forward pass, the backward pass and the optimiser; confidences cover the teachers.
COMPARED = [
    ("steps", "network", ["loss", "gradient_norm"]),
    ("pseudo_labels", "network", ["confidence"]),
    ("predictions", "mention", ["confidence"]),
]
TRAINING = ["warm_up", "self_train"]


@dataclass(frozen=True)
class Bundle:
    folder: Path
    binary: Path
    device: str
    scratch: Path
    tiny: bool

    def lab(self, name: str, device: str | None = None, **variables: str) -> Lab:
        environment = {**os.environ, "DSNER_MIRROR": str(self.folder / "mirror"), **variables}
        pipelines, artifacts = self.folder / "pipelines", self.scratch / name
        return Lab(self.binary, pipelines, artifacts, device or self.device, environment)

    @property
    def hidden(self) -> int:
        return 64 if self.tiny else 768

    def rows(self, table: Path, text_column: str) -> list[dict[str, Any]]:
        """There may be no Parquet library here, but `match` prints every column that it reads."""
        names = self.folder / "pipelines" / "names.txt"
        command = [str(self.binary), "match", str(table), "--dict", str(names)]
        printed = self.lab("").call([*command, "--text-column", text_column]).stdout
        return [json.loads(line) for line in printed.splitlines()]


def outcome(bundle: Bundle, case: str, device: str, precision: str) -> dict[str, list[float]]:
    """Runs a case without the noise that each device draws for itself, and reads its columns."""
    if case == "mean-teacher":
        # It always computes in fp32.
        settings = ["mean_teacher.dropout=0.0", "mean_teacher.gaussian.deviation=0.0"]
    else:
        lines = ["attention_dropout=false", f"precision={precision}"]
        settings = [f"{kind}.{line}" for kind in TRAINING for line in lines]
    lab = bundle.lab(f"{case}-{device}-{precision}".replace(":", ""), device, OMP_NUM_THREADS="1")
    lab.run_case(case, settings)
    columns = {}
    for name, text_column, compared in COMPARED:
        for table in sorted(lab.artifacts.glob(f"{case}/*/{name}")):
            rows = bundle.rows(table, text_column)
            for column in compared:
                values = [row[column] for row in rows if row.get(column) is not None]
                columns[f"{table.parent.name} {column}"] = values
    return columns


def gap(expected: list[float], found: list[float]) -> float:
    if len(expected) != len(found):
        return float("inf")
    difference = sum(abs(left - right) for left, right in zip(expected, found, strict=True))
    return difference / (sum(map(abs, expected)) or 1)


def compare(bundle: Bundle) -> None:
    """Every method and encoder against the CPU."""
    pairs = [(case, precision) for case in CASES for precision in TOLERANCES]
    pairs.remove(("mean-teacher", "bf16"))
    sides = [(case, "cpu", "fp32") for case in CASES]
    sides += [(case, bundle.device, precision) for case, precision in pairs]
    failures = []
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        runs = {side: pool.submit(outcome, bundle, *side) for side in dict.fromkeys(sides)}
        for case, precision in pairs:
            title = f"{case} in {precision}"
            try:
                expected = runs[case, "cpu", "fp32"].result()
                found = runs[case, bundle.device, precision].result()
            except Failed as error:
                print(f"{title}: {error}")
                failures.append(title)
                continue
            gaps = {name: gap(expected[name], found.get(name, [])) for name in expected}
            worst = max(gaps, key=gaps.__getitem__)
            print(f"{title}: {len(gaps)} columns, off by at most {gaps[worst]:.2g} ({worst})")
            if over := [name for name in gaps if not gaps[name] <= TOLERANCES[precision]]:
                print(*(f"  {name}: {gaps[name]:.2g}" for name in over), sep="\n")
                failures.append(title)
    if failures:
        raise Failed(f"not as on the CPU: {', '.join(failures)}")


def resume(bundle: Bundle) -> None:
    """A run that was stopped and resumed against one that was not, bit for bit."""
    # Trained embeddings and attention dropout take the kernels that are least repeatable.
    lines = ["steps=120", "iteration_steps=20", "frozen=false", "attention_dropout=true"]
    tagger = [f"{kind}.{line}" for kind in TRAINING for line in lines]
    typer = ["mean_teacher.steps=300", "mean_teacher.iterations=10"]
    unbroken, resumed = bundle.lab("unbroken"), bundle.lab("resumed")
    for pipeline, settings, stages in [
        ("tiny", tagger, ["warm_up_a", "self_train"]),
        ("bilstm", typer, ["mean_teacher"]),
    ]:
        unbroken.run(pipeline, settings, "--until", stages[-1])
        resumed.run_interrupted(pipeline, settings, stages)

    folders = (unbroken.artifacts, resumed.artifacts)
    same = {}
    for stage in ("warm_up_a", "self_train"):
        left, right = (folder / "tiny" / stage / "model/model.safetensors" for folder in folders)
        same[f"{stage}'s weights"] = filecmp.cmp(left, right, shallow=False)
    for table, text_column in [
        ("tiny/warm_up_a/steps", "network"),
        ("tiny/self_train/steps", "network"),
        ("tiny/self_train/pseudo_labels", "network"),
        ("bilstm/mean_teacher/predictions", "mention"),
    ]:
        before, after = (bundle.rows(folder / table, text_column) for folder in folders)
        same[table] = bool(before) and before == after
    for name, is_same in same.items():
        print(f"{name}: {'the same' if is_same else 'DIFFERENT'}")
    if not all(same.values()):
        raise Failed("a resumed run is not exact")


def conll03(bundle: Bundle) -> None:
    """The CoNLL03 pipeline at full size, from random weights, and `dsner tag` with its model."""
    import workload

    tokenizer = (bundle.folder / "tokenizer.json").read_text(encoding="utf-8")
    first, second = workload.write_models(bundle.scratch, tokenizer, bundle.hidden)
    stages = {"tokenize": first, "warm_up_a": first, "warm_up_b": second}
    settings = [f"{stage}.encoder={model}" for stage, model in stages.items()]
    trial = [*settings, "warm_up.steps=6", "self_train.steps=6"]
    lab, started = bundle.lab("artifacts"), time.perf_counter()
    try:
        lab.run_aloud("conll03", trial if bundle.tiny else settings)
    except Failed as error:
        if "training has collapsed" not in str(error):
            raise
        print("Random weights may well learn nothing. A short trial is still exported:")
        lab.run_aloud("conll03", trial)
    print(f"{time.perf_counter() - started:.0f} s in all. From random weights, F1 means nothing.")
    tagged = lab.tag(lab.artifacts / "conll03/export").stdout.splitlines()
    if len(tagged) != 2:
        raise Failed(f"`tag` wrote {len(tagged)} records for 2")


def benchmark(bundle: Bundle) -> Any:
    import bench

    repeats = 3 if bundle.tiny else 15
    return bench.Benchmark(
        bundle.binary, bundle.device, bundle.scratch, None, repeats, bundle.hidden
    )


def eager(bundle: Bundle) -> None:
    """Speed against eager PyTorch."""
    import bench

    print(json.dumps(bench.against_eager(benchmark(bundle))))


def compiled(bundle: Bundle) -> None:
    """Speed against torch.compile, which needs a C compiler and Python's headers."""
    import bench

    print(json.dumps(bench.against_compiled(benchmark(bundle))))


# Each part, and the seconds after which it is given up. The last gets what the others leave.
PARTS: dict[str, tuple[Callable[[Bundle], None], float]] = {
    "compare": (compare, 130),
    "resume": (resume, 100),
    "conll03": (conll03, 120),
    "eager": (eager, 80),
    "compiled": (compiled, float("inf")),
}
