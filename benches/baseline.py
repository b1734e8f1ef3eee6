"""CENSOR's step, warm-up and tagging in stock PyTorch: plain, tuned or compiled."""

import copy
import ctypes
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import roberta
import torch
from workload import END, PADDING, START, Sentence, pieces

PASSES = 8

# As in dsner: cuDNN's attention would build a plan for each batch shape.
torch.backends.cuda.enable_cudnn_sdp(False)


@dataclass(frozen=True)
class Style:
    """Plain is fp32, padded to 128. Tuned pads per batch, sorts for tagging and fuses AdamW."""

    device: str
    """`cpu` or `cuda`: the current GPU."""
    tuned: bool
    bf16: bool
    compiled: bool = False
    transformers: bool = True
    """Whose RoBERTa runs: that library's, or the one in roberta.py."""

    def autocast(self) -> Any:
        return torch.autocast(self.device, dtype=torch.bfloat16, enabled=self.bf16)

    def pad(self, batch: list[Sentence]) -> tuple[torch.Tensor, torch.Tensor]:
        """Piece ids, and which of them begin a word."""
        width = max(map(pieces, batch)) if self.tuned else 128
        ids, first = [], []
        for sentence in batch:
            row = [START, *(piece for word in sentence for piece in word), END]
            marks = [False, *(at == 0 for word in sentence for at in range(len(word)))]
            ids.append(row + [PADDING] * (width - len(row)))
            first.append(marks + [False] * (width - len(marks)))
        return torch.tensor(ids, device=self.device), torch.tensor(first, device=self.device)


def keep_freed_memory() -> None:
    """Stops glibc from handing large blocks back to the system, to be faulted in at each step."""
    m_trim_threshold, m_mmap_max = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(m_trim_threshold, -1)
    libc.mallopt(m_mmap_max, 0)


def load(folder: Path, style: Style) -> Any:
    if not style.transformers:
        with torch.device(style.device):
            return roberta.like(folder)
    import transformers

    return transformers.AutoModelForTokenClassification.from_pretrained(folder).to(style.device)


def compile_layers(model: Any, style: Style) -> Any:
    """Layer by layer, so that all share one compiled graph, which takes seconds and not minutes."""
    if style.compiled:
        # Students, teachers with and without dropout, and batches of one are each a graph.
        torch._dynamo.config.recompile_limit = 64
        for layer in model.roberta.encoder.layer:
            layer.compile(dynamic=True)
    return model


def logits(model: Any, ids: torch.Tensor, style: Style) -> torch.Tensor:
    with style.autocast():
        return model(input_ids=ids, attention_mask=ids != PADDING).logits.float()


class Student:
    def __init__(self, folder: Path, style: Style) -> None:
        self.style = style
        self.model = compile_layers(load(folder, style).train(), style)
        self.optimiser = torch.optim.AdamW(
            self.model.parameters(), 1e-5, (0.9, 0.98), weight_decay=1e-4, fused=style.tuned or None
        )

    def losses(self, scores: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(scores.mT, labels, reduction="none")

    def descend(self, loss: torch.Tensor) -> None:
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimiser.step()
        self.optimiser.zero_grad()

    def warm_up(self, batch: list[Sentence]) -> None:
        ids, first = self.style.pad(batch)
        losses = self.losses(logits(self.model, ids, self.style), torch.zeros_like(ids))
        self.descend((losses * first).sum() / first.sum())


class Pair(Student):
    def __init__(self, folder: Path, style: Style) -> None:
        super().__init__(folder, style)
        self.teacher = compile_layers(copy.deepcopy(self.model).requires_grad_(False), style)
        for module in self.teacher.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = 0.5

    def consult(self, ids: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Pseudo-labels, and which pass the filters."""
        confidence, labels = logits(self.teacher.eval(), ids, self.style).softmax(-1).max(-1)
        self.teacher.train()
        # One large batch is the faster way on a GPU only.
        if self.style.tuned and self.style.device == "cuda":
            passes = logits(self.teacher, ids.repeat(PASSES, 1), self.style).unflatten(
                0, (PASSES, -1)
            )
        else:
            passes = torch.stack([logits(self.teacher, ids, self.style) for _ in range(PASSES)])
        chosen = passes.softmax(-1).gather(-1, labels.expand(PASSES, -1, -1).unsqueeze(-1))
        certain = chosen.squeeze(-1).var(0, correction=0) < 0.01
        return labels, (confidence > 0.9) & certain & (labels == 0)

    def follow(self) -> None:
        with torch.no_grad():
            torch._foreach_lerp_(
                list(self.teacher.parameters()), list(self.model.parameters()), 0.005
            )


def censor_step(pairs: list[Pair], batch: list[Sentence]) -> None:
    ids, first = pairs[0].style.pad(batch)
    opinions = [pair.consult(ids) for pair in pairs]
    scores = [logits(pair.model, ids, pair.style) for pair in pairs]
    offers = []
    for pair, own, (labels, _) in zip(pairs, scores, opinions, strict=True):
        losses = pair.losses(own.detach(), labels).masked_fill(~first, torch.inf)
        offers.append(losses.argsort().argsort() < 0.3 * first.sum(-1, keepdim=True))
    for at, pair in enumerate(pairs):
        (labels, selected), sent = opinions[at], offers[1 - at]
        losses = pair.losses(scores[at], torch.where(sent, opinions[1 - at][0], labels))
        pair.descend((losses * ((selected | sent) & first)).sum() / first.sum())
        pair.follow()


def tagger(folder: Path, style: Style) -> Any:
    kind = torch.bfloat16 if style.bf16 else torch.float32
    return compile_layers(load(folder, style).eval().to(kind), style)


def tag(model: Any, style: Style, sentences: list[Sentence]) -> None:
    ordered = sorted(sentences, key=pieces) if style.tuned else sentences
    size = 256 if style.tuned and style.device == "cuda" else 32
    with torch.inference_mode():
        for start in range(0, len(ordered), size):
            ids, first = style.pad(ordered[start : start + size])
            model(input_ids=ids, attention_mask=ids != PADDING).logits[first].float().cpu()
