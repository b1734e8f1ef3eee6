"""Times dsner and Python transformers on the same sentences, doing the same work."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import baseline
import torch
import workload
from workload import HIDDEN, INNER, LAYER_OPERATIONS, LAYERS, Sentence

Batches = list[list[Sentence]]

SAME_WORK = {"frozen": None, "pass_layers": max(LAYERS), "attention_dropout": True}
DEFAULTS = {"frozen": 0.67, "pass_layers": 0, "attention_dropout": False, "legal_sequences": True}
ROWS: dict[str, dict[str, object]] = {
    "step": {**SAME_WORK, "work": "step"},
    "step, frozen embeddings": {**SAME_WORK, "work": "step", "frozen": 0.0},
    "step, passes share all layers": {**SAME_WORK, "work": "step", "pass_layers": 0},
    "step, default recipe": {**DEFAULTS, "work": "step"},
    "step, default recipe without uncertainty": {**DEFAULTS, "work": "step", "pass_layers": None},
    "warm_up": {**SAME_WORK, "work": "warm_up"},
    "tag": {**SAME_WORK, "work": "tag"},
}


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - started


def rate(batches: Batches, seconds: list[float]) -> float:
    """The median of sentences a second. The first batch only warms caches and allocators."""
    return statistics.median(
        len(batch) / took for batch, took in zip(batches[1:], seconds[1:], strict=True)
    )


def product_rate(style: baseline.Style) -> float:
    rows = 16_384 if style.device == "cuda" else 700
    kind = torch.bfloat16 if style.bf16 else torch.float32
    left, right = (
        torch.randn(count, HIDDEN, dtype=kind, device=style.device) for count in (rows, INNER)
    )
    seconds = statistics.median(timed(lambda: left @ right.T) for _ in range(30))
    return 2 * rows * HIDDEN * INNER / seconds


def time_baseline(models: list[Path], style: baseline.Style, work: str, batches: Batches) -> float:
    run: Callable[[list[Sentence]], None]
    if work == "step":
        run = partial(baseline.censor_step, [baseline.Pair(model, style) for model in models])
    elif work == "warm_up":
        run = baseline.Student(models[0], style).warm_up
    else:
        run = partial(baseline.tag, baseline.tagger(models[0], style), style)
    return rate(batches, [timed(partial(run, batch)) for batch in batches])


def measure(binary: Path, device: str, table: Path | None, repeats: int) -> dict[str, float]:
    """Prints a table, and returns its headline ratios."""
    bf16 = device == "cuda" or torch.cpu._is_avx512_bf16_supported()
    sentences = workload.sentences(table)
    sizes = {"step": 8, "warm_up": 16, "tag": 2048 if device == "cuda" else 128}
    batches = {
        work: [(sentences * 8)[at * size : (at + 1) * size] for at in range(repeats + 1)]
        for work, size in sizes.items()
    }
    plain, tuned = baseline.Style(device, False, False), baseline.Style(device, True, bf16)
    with tempfile.TemporaryDirectory() as scratch:
        models = workload.write_models(Path(scratch), [])
        precision = "bf16" if bf16 else "fp32"
        request = {"models": models, "precision": precision, "rows": ROWS, "batches": batches}
        Path(scratch, "request.json").write_text(json.dumps(request, default=str))
        command = [str(binary), "bench", f"{scratch}/request.json", "--device", device]
        seconds = json.loads(subprocess.check_output(command))
        ours = {name: rate(batches[str(row["work"])], seconds[name]) for name, row in ROWS.items()}
        reference = time_baseline(models, plain, "step", batches["step"])
        baseline.keep_freed_memory()
        theirs = {work: time_baseline(models, tuned, work, batches[work]) for work in sizes}
    peak = product_rate(tuned)

    # A student's forward and backward, its teacher's forward, and the dropout passes.
    layer_passes = (3 + 1 + baseline.PASSES) * sum(LAYERS)
    share = statistics.median(
        sum(map(workload.pieces, batch)) * layer_passes * LAYER_OPERATIONS / took / peak
        for batch, took in zip(batches["step"][1:], seconds["step"][1:], strict=True)
    )
    print(f"{device}, {precision}, {torch.get_num_threads()} threads, {peak / 1e9:.0f} GFLOP/s")
    print(f"{'sentences a second':42} {'dsner':>9} {'tuned':>9} {'ratio':>6}")
    for name, speed in ours.items():
        against = f" {theirs[name]:9.2f} {speed / theirs[name]:6.2f}" if name in theirs else ""
        print(f"{name:42} {speed:9.2f}{against}")
    print(
        f"The authors' way: {reference:.2f} in a step, a ratio of {ours['step'] / reference:.1f}."
    )
    print(f"dsner's step reaches {share:.0%} of the matrix-product rate.")
    without = ours["step, default recipe without uncertainty"]
    return {
        "step_vs_reference": ours["step"] / reference,
        "step_vs_tuned": ours["step"] / theirs["step"],
        "warm_up_vs_tuned": ours["warm_up"] / theirs["warm_up"],
        "tag_vs_tuned": ours["tag"] / theirs["tag"],
        "step_share_of_peak": share,
        "uncertainty_share_of_step": 1 - ours["step, default recipe"] / without,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/dsner"))
    parser.add_argument(
        "--device", choices=["cpu", "cuda"], default="cuda" if torch.cuda.is_available() else "cpu"
    )
    parser.add_argument(
        "--sentences", type=Path, help="a tokenize stage's table; by default, random ones"
    )
    parser.add_argument("--repeats", type=int, default=5, help="timed batches for each row")
    parser.add_argument("--json", action="store_true", help="end with the ratios as one JSON line")
    arguments = parser.parse_args()
    ratios = measure(arguments.binary, arguments.device, arguments.sentences, arguments.repeats)
    if arguments.json:
        print(json.dumps(ratios))


if __name__ == "__main__":
    main()
