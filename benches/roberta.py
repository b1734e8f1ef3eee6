"""RoBERTa in PyTorch alone, with the weight names of transformers, for a machine without it."""

import ctypes
import json
import struct
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch import nn

PADDING = 1
POSITIONS = 514
DROPOUT = 0.1


@dataclass(frozen=True)
class Shape:
    layers: int
    hidden: int = 768
    vocabulary: int = 50265

    @property
    def heads(self) -> int:
        return max(2, self.hidden // 64)

    @property
    def inner(self) -> int:
        return 4 * self.hidden


def group(**modules: Any) -> Any:
    return nn.ModuleDict(modules)


class Layer(nn.Module):  # type: ignore[misc]
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width, self.heads = shape.hidden, shape.heads
        projections = {name: nn.Linear(width, width) for name in ("query", "key", "value")}
        output = group(dense=nn.Linear(width, width), LayerNorm=nn.LayerNorm(width))
        self.attention = nn.ModuleDict({"self": group(**projections), "output": output})
        self.intermediate = group(dense=nn.Linear(width, shape.inner))
        self.output = group(dense=nn.Linear(shape.inner, width), LayerNorm=nn.LayerNorm(width))
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        query, key, value = (
            projection(states).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for projection in self.attention["self"].values()
        )
        dropout = self.dropout.p if self.training else 0.0
        mixed = nn.functional.scaled_dot_product_attention(query, key, value, mask, dropout)
        attended = self.attention.output.dense(mixed.transpose(1, 2).flatten(2))
        states = self.attention.output.LayerNorm(states + self.dropout(attended))
        widened = nn.functional.gelu(self.intermediate.dense(states))
        return self.output.LayerNorm(states + self.dropout(self.output.dense(widened)))


class TokenClassifier(nn.Module):  # type: ignore[misc]
    """It starts from random weights."""

    def __init__(self, shape: Shape, tags: list[str]) -> None:
        super().__init__()
        self.shape, self.tags = shape, tags
        embeddings = group(
            word_embeddings=nn.Embedding(shape.vocabulary, shape.hidden),
            position_embeddings=nn.Embedding(POSITIONS, shape.hidden),
            token_type_embeddings=nn.Embedding(1, shape.hidden),
            LayerNorm=nn.LayerNorm(shape.hidden),
        )
        layers = nn.ModuleList(Layer(shape) for _ in range(shape.layers))
        self.roberta = group(embeddings=embeddings, encoder=group(layer=layers))
        self.dropout = nn.Dropout(DROPOUT)
        self.classifier = nn.Linear(shape.hidden, len(tags))
        for name, weight in self.named_parameters():
            if "LayerNorm" not in name:
                nn.init.normal_(weight, std=0.02 * (weight.dim() > 1))

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> SimpleNamespace:
        embeddings = self.roberta.embeddings
        positions = attention_mask.cumsum(1) * attention_mask + PADDING
        states = embeddings.word_embeddings(input_ids) + embeddings.position_embeddings(positions)
        states = self.dropout(
            embeddings.LayerNorm(states + embeddings.token_type_embeddings.weight)
        )
        for layer in self.roberta.encoder.layer:
            states = layer(states, attention_mask[:, None, None, :])
        return SimpleNamespace(logits=self.classifier(self.dropout(states)))

    def save(self, folder: Path) -> None:
        """Writes config.json and model.safetensors."""
        config = {
            "model_type": "roberta",
            "architectures": ["RobertaForTokenClassification"],
            "vocab_size": self.shape.vocabulary,
            "hidden_size": self.shape.hidden,
            "intermediate_size": self.shape.inner,
            "num_hidden_layers": self.shape.layers,
            "num_attention_heads": self.shape.heads,
            "hidden_act": "gelu",
            "max_position_embeddings": POSITIONS,
            "type_vocab_size": 1,
            "pad_token_id": PADDING,
            "layer_norm_eps": 1e-5,
            "id2label": dict(enumerate(self.tags)),
        }
        folder.mkdir(parents=True)
        (folder / "config.json").write_text(json.dumps(config))
        index: dict[str, object] = {"__metadata__": {"format": "pt"}}
        weights, end = self.state_dict(), 0
        for name, weight in weights.items():
            start, end = end, end + weight.nbytes
            index[name] = {
                "dtype": "F32",
                "shape": list(weight.shape),
                "data_offsets": [start, end],
            }
        header = json.dumps(index).encode()
        header += b" " * (-len(header) % 8)
        with (folder / "model.safetensors").open("wb") as file:
            file.write(struct.pack("<Q", len(header)) + header)
            for weight in weights.values():
                file.write(ctypes.string_at(weight.data_ptr(), weight.nbytes))


def like(folder: Path) -> TokenClassifier:
    """A model of the shape that `save` wrote there. Its speed does not depend on its weights."""
    config = json.loads((folder / "config.json").read_text())
    shape = Shape(config["num_hidden_layers"], config["hidden_size"], config["vocab_size"])
    return TokenClassifier(shape, list(config["id2label"].values()))
