"""Times dsner and PyTorch on the same sentences, doing the same work."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import baseline
import torch
import workload
from workload import LAYERS, Sentence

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


def product_rate(style: baseline.Style, hidden: int) -> float:
    rows = 16_384 if style.device == "cuda" else 700
    kind = torch.bfloat16 if style.bf16 else torch.float32
    left, right = (
        torch.randn(count, hidden, dtype=kind, device=style.device) for count in (rows, 4 * hidden)
    )
    seconds = statistics.median(timed(lambda: left @ right.T) for _ in range(30))
    return 2 * rows * hidden * 4 * hidden / seconds


def time_baseline(models: list[Path], style: baseline.Style, work: str, batches: Batches) -> float:
    run: Callable[[list[Sentence]], None]
    if work == "step":
        run = partial(baseline.censor_step, [baseline.Pair(model, style) for model in models])
    elif work == "warm_up":
        run = baseline.Student(models[0], style).warm_up
    else:
        run = partial(baseline.tag, baseline.tagger(models[0], style), style)
    return rate(batches, [timed(partial(run, batch)) for batch in batches])


class Benchmark:
    """One workload, whose models lie in `scratch`, for dsner and each baseline to run."""

    def __init__(
        self,
        binary: Path,
        device: str,
        scratch: Path,
        table: Path | None = None,
        repeats: int = 15,
        hidden: int = workload.HIDDEN,
        transformers: bool = False,
    ) -> None:
        self.binary, self.device, self.scratch, self.hidden = binary, device, scratch, hidden
        chosen = torch.device(device)
        if chosen.type == "cuda":
            torch.cuda.set_device(chosen.index or 0)
            bf16 = torch.cuda.get_device_capability() >= (8, 0)
        else:
            bf16 = torch.cpu._is_avx512_bf16_supported()
        self.tuned = baseline.Style(chosen.type, True, bf16, transformers=transformers)
        self.precision = "bf16" if bf16 else "fp32"
        sentences = workload.sentences(table) * 8
        sizes = {"step": 8, "warm_up": 16, "tag": 2048 if chosen.type == "cuda" else 128}
        self.batches = {
            work: [sentences[at * size : (at + 1) * size] for at in range(repeats + 1)]
            for work, size in sizes.items()
        }
        self.models = workload.write_models(scratch, workload.word_tokenizer([]), hidden)

    def time_dsner(self, names: Iterable[str]) -> dict[str, list[float]]:
        """For each of these rows, the seconds of each batch."""
        request = {
            "models": self.models,
            "precision": self.precision,
            "rows": {name: ROWS[name] for name in names},
            "batches": self.batches,
        }
        path = self.scratch / "request.json"
        path.write_text(json.dumps(request, default=str))
        printed = subprocess.check_output([self.binary, "bench", path, "--device", self.device])
        return dict(json.loads(printed))

    def compare(self, seconds: dict[str, list[float]], style: baseline.Style) -> dict[str, float]:
        """Prints dsner's rates beside those of a baseline, and returns the ratios."""
        baseline.keep_freed_memory()
        title, ratios = "compiled" if style.compiled else "tuned", {}
        print(f"{'sentences a second':42} {'dsner':>9} {title:>9} {'ratio':>6}")
        for name in filter(seconds.__contains__, ROWS):
            ours = rate(self.batches[str(ROWS[name]["work"])], seconds[name])
            against = ""
            if name in self.batches:
                theirs = time_baseline(self.models, style, name, self.batches[name])
                ratios[f"{name}_vs_{title}"] = ours / theirs
                against = f" {theirs:9.2f} {ours / theirs:6.2f}"
            print(f"{name:42} {ours:9.2f}{against}", flush=True)
        return ratios


def against_compiled(benchmark: Benchmark) -> dict[str, float]:
    seconds = benchmark.time_dsner(benchmark.batches)
    return benchmark.compare(seconds, replace(benchmark.tuned, compiled=True))


def against_eager(benchmark: Benchmark) -> dict[str, float]:
    """Prints a table, and returns its headline ratios."""
    tuned, steps, hidden = benchmark.tuned, benchmark.batches["step"], benchmark.hidden
    seconds = benchmark.time_dsner(ROWS)
    plain = replace(tuned, tuned=False, bf16=False)
    reference = time_baseline(benchmark.models, plain, "step", steps)
    baseline.keep_freed_memory()
    peak = product_rate(tuned, hidden)
    print(
        f"{benchmark.device}, {benchmark.precision}, {torch.get_num_threads()} threads, "
        f"{peak / 1e9:.0f} GFLOP/s"
    )
    ratios = benchmark.compare(seconds, tuned)

    # A student's forward and backward, its teacher's forward, and the dropout passes. A layer's
    # matrices hold 12 squares of the hidden size.
    operations = (3 + 1 + baseline.PASSES) * sum(LAYERS) * 2 * 12 * hidden**2
    share = statistics.median(
        sum(map(workload.pieces, batch)) * operations / took / peak
        for batch, took in zip(steps[1:], seconds["step"][1:], strict=True)
    )
    step, default, without = (
        rate(steps, seconds[name])
        for name in ("step", "step, default recipe", "step, default recipe without uncertainty")
    )
    print(f"The authors' way: {reference:.2f} in a step, a ratio of {step / reference:.1f}.")
    print(f"dsner's step reaches {share:.0%} of the matrix-product rate.")
    return {
        "step_vs_reference": step / reference,
        **ratios,
        "step_share_of_peak": share,
        "uncertainty_share_of_step": 1 - default / without,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/dsner"))
    parser.add_argument(
        "--device",
        default="cuda" if torch.cuda.is_available() else "cpu",
        help="cpu, cuda or cuda:N",
    )
    parser.add_argument(
        "--sentences", type=Path, help="a tokenize stage's table; by default, random ones"
    )
    parser.add_argument("--repeats", type=int, default=5, help="timed batches for each row")
    parser.add_argument("--json", action="store_true", help="end with the ratios as one JSON line")
    parser.add_argument("--compiled", action="store_true", help="also time torch.compile")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(
            arguments.binary,
            arguments.device,
            Path(scratch),
            arguments.sentences,
            arguments.repeats,
            transformers=True,
        )
        ratios = against_eager(benchmark)
        if arguments.compiled:
            ratios |= against_compiled(benchmark)
    if arguments.json:
        print(json.dumps(ratios))


if __name__ == "__main__":
    main()
