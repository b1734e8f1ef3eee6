"""Tiny encoders of every family, with random weights. Writing them takes transformers."""

import re
from pathlib import Path
from typing import Any

import torch
import transformers
import workload

TEXT = Path(__file__).parents[2] / "data/demo/train.txt"
USUAL = {"hidden_size": 64, "num_attention_heads": 2, "intermediate_size": 128}
SMALL = {**USUAL, "num_hidden_layers": 4}

# A folder's name, its model type and its shape. `a` and `b` are as deep as the default encoders,
# and so take about as many launches. pipelines/encoders.toml names all the others.
ENCODERS: dict[str, tuple[str, dict[str, Any]]] = {
    "a": ("roberta", {**USUAL, "num_hidden_layers": 12}),
    "b": ("roberta", {**USUAL, "num_hidden_layers": 6}),
    "roberta": ("roberta", SMALL),
    "bert": ("bert", SMALL),
    "xlm-roberta": ("xlm-roberta", SMALL),
    "camembert": ("camembert", SMALL),
    "electra": ("electra", {**SMALL, "embedding_size": 32}),
    "distilbert": ("distilbert", {"dim": 64, "n_heads": 2, "hidden_dim": 128, "n_layers": 4}),
    "modernbert": (
        "modernbert",
        {
            **SMALL,
            "local_attention": 8,
            "cls_token_id": workload.START,
            "sep_token_id": workload.END,
        },
    ),
}


def write(folder: Path) -> None:
    words = sorted(set(re.findall(r"\w+|\S", TEXT.read_text(encoding="utf-8"))))
    transformers.logging.disable_progress_bar()
    for seed, (name, (family, shape)) in enumerate(ENCODERS.items()):
        torch.manual_seed(seed)
        config = transformers.AutoConfig.for_model(
            family,
            vocab_size=len(words) + 4,
            max_position_embeddings=130,
            pad_token_id=workload.PADDING,
            bos_token_id=workload.START,
            eos_token_id=workload.END,
            **shape,
        )
        transformers.AutoModel.from_config(config).save_pretrained(folder / name)
        (folder / name / "tokenizer.json").write_text(workload.word_tokenizer(words))
