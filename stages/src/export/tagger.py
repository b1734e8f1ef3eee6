"""Tags running text with the model in this folder, using transformers alone.

transformers' own `pipeline` does not fit this model, which reads text as separate words. This
file splits, windows and decodes as `dsner tag` does, but for rare spellings and Korean particles.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import regex
import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

FOLDER = Path(__file__).parent
DECODER = json.loads((FOLDER / "dsner.json").read_text())["decoder"]
TOKENIZER = AutoTokenizer.from_pretrained(FOLDER)
MODEL = AutoModelForTokenClassification.from_pretrained(FOLDER).eval().requires_grad_(False)
TAGS = [MODEL.config.id2label[number] for number in range(MODEL.config.num_labels)]
# [previous, next]: an I- tag must continue an entity of its type.
LEGAL = torch.tensor([[new[0] != "I" or old[2:] == new[2:] for new in TAGS] for old in TAGS])

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Myanmar}\p{Khmer}"
LETTER = rf"(?:(?![{UNSPACED}])[\p{{L}}\p{{M}}\d\xad])"
JOINT = "|".join(
    [
        r"(?<=\d)[.,](?=\d)",  # 3.14
        r"(?<=\b\p{L})\.(?=\p{L}\b)",  # U.S
        r"(?<=\bO)['’](?=\p{Lu})|(?<=[nN])['’](?=[tT]\b)",  # O'Brien, don't
        r"(?<=\p{L})[-\xad][ \t]*\r?\n[ \t]*(?=\p{Ll})",  # a word broken over two lines
        "_",
    ]
)
WORD = regex.compile(
    r"(?:\w{2,20}://|www\.)\S*[\w/]|[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+"
    rf"|{LETTER}+(?:(?:{JOINT}){LETTER}+)*"
    r"|(?<=[\w.])['’](?i:s|d|m|ll|re|ve)\b|(?![\s\p{C}])\X"
)
ABBREVIATION = (
    r"\b(?i:\p{L}|mr|mrs|ms|dr|prof|sr|jr|st|ste|mt|ft|gen|col|lt|sgt|capt|gov|sen|rep|rev|hon"
    r"|inc|corp|co|ltd|bros|dept|univ|ave|no|fig|vs|al|cf|approx|mme|sra)\s*"
)
SENTENCE_END = regex.compile(
    rf"(?:[!?…।؟]|(?<!{ABBREVIATION})\.)[\"'”’»)\]]{{0,3}}\s+(?=[\"'“‘«„(\[¿¡]?[\p{{Lu}}\p{{Lo}}])"
    r"|[。！？]+[”’」』）]*\s*|\n\s*\n\s*"
)
# A text of up to this many words is one sentence.
SHORT = 40


def sentences(text: str) -> Iterator[list[Any]]:
    words = list(WORD.finditer(text))
    ends = {end.end() for end in SENTENCE_END.finditer(text)} if len(words) > SHORT else set()
    starts = [at for at, word in enumerate(words) if at == 0 or word.start() in ends]
    for start, end in zip(starts, [*starts[1:], len(words)], strict=False):
        yield words[start:end]


def word_logits(words: list[str]) -> Any:
    """The logits of each word's first piece. A long sentence is read in overlapping windows."""
    pieces = TOKENIZER(words, is_split_into_words=True, add_special_tokens=False, verbose=False)
    ids, size = pieces["input_ids"], TOKENIZER.model_max_length - 2
    margin = size // 8
    rows = torch.zeros(max(len(ids), 1), len(TAGS))
    for start in range(0, max(len(ids) - 2 * margin, 1), size - 2 * margin):
        window = [TOKENIZER.cls_token_id, *ids[start : start + size], TOKENIZER.sep_token_id]
        skipped = margin if start else 0
        logits = MODEL(torch.tensor([window])).logits[0, 1 + skipped : -1]
        rows[start + skipped : start + skipped + len(logits)] = logits
    firsts = {word: at for at, word in reversed(list(enumerate(pieces.word_ids())))}
    return rows[[firsts.get(word, 0) for word in range(len(words))]]


def viterbi(logits: Any) -> list[int]:
    transitions, back = LEGAL.float().log(), []
    scores = transitions[0] + logits[0]
    for row in logits[1:]:
        best, previous = (scores[:, None] + transitions).max(0)
        scores = best + row
        back.append(previous)
    path = [int(scores.argmax())]
    for previous in reversed(back):
        path.append(int(previous[path[-1]]))
    return path[::-1]


def tag(text: str) -> list[dict[str, Any]]:
    """The entities of a text of any length. Offsets count code points, as Python's slices do."""
    spans: list[dict[str, Any]] = []
    for words in sentences(text):
        logits = word_logits([word[0] for word in words])
        path = viterbi(logits) if DECODER["search"] == "viterbi" else logits.argmax(1).tolist()
        open_label = ""
        for word, number in zip(words, path, strict=True):
            is_inside, label = TAGS[number].startswith("I-"), TAGS[number][2:]
            if label and label == open_label and (is_inside or DECODER["merge"]):
                spans[-1]["end"] = word.end()
            elif is_inside and DECODER["search"] == "drop_strays":
                label = ""
            elif label:
                spans.append({"start": word.start(), "end": word.end(), "label": label})
            open_label = label
    return [span | {"text": text[span["start"] : span["end"]]} for span in spans]
