"""Measures name variants, linking, and the reading of a Wikidata dump.

Usage: vocabularies.py variants DSNER           each variant's effect on F1, on dev sets
       vocabularies.py linking LINK SEED...     ids for synonyms held out of the Disease Ontology
       vocabularies.py dump LINK                speed and memory on a synthetic Wikidata dump

LINK is the example `link` of crates/corpus. Data is read from the folder that DSNER_MIRROR names.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

VARIANTS = ["inversions", "qualifiers", "plurals", "abbreviations"]
THRESHOLDS = [0.3, 0.4, 0.5, 0.6, 0.7, 0.9]
ENTITIES = 1_000_000
CLASSES = 20_000
ONTOLOGY = "DiseaseOntology/**/NCIthesaurus.obo"


def mirrored(pattern: str) -> Path:
    return next(Path(os.environ["DSNER_MIRROR"]).glob(pattern))


def variants(dsner: str, folder: Path) -> None:
    def lists(name: str, **files: str) -> list[str]:
        folder = mirrored(f"kangISU/**/dictionaries/{name}")
        return [f"{label}={folder / file}.txt" for label, file in files.items()]

    bc5cdr, conll = folder / "bc5cdr.conll", folder / "conll03.jsonl"
    rows = mirrored("kangISU/**/BC5CDR_Dict_1.0/valid.txt").read_text().splitlines()
    bc5cdr.write_text("".join(" ".join(row.split()[:2]) + "\n" for row in rows))
    text, tags = (
        mirrored(f"yumeng5/**/conll/valid_{name}.txt").read_text().splitlines()
        for name in ["text", "label_true"]
    )
    records = ({"tokens": a.split(), "tags": b.split()} for a, b in zip(text, tags, strict=True))
    conll.write_text("".join(json.dumps(record) + "\n" for record in records))
    conll_lists = {"LOC": "location", "MISC": "misc", "ORG": "organization", "PER": "person"}
    tasks = {
        "NCBI-Disease": (mirrored("**/NCBI-Disease/valid.json"), [f"Disease={mirrored(ONTOLOGY)}"]),
        "BC5CDR": (bc5cdr, lists("BC5CDR_Dict_1.0", Chemical="Chemical", Disease="Disease")),
        "CoNLL03": (conll, lists("CoNLL2003_Dict_1.0", **conll_lists)),
    }
    settings = [["--variants", name] for name in ["none", *VARIANTS]] + [[]]
    print(f"{'':20}", *(f"{name:>13}" for name in ["none", *VARIANTS, "default"]))
    for name, (dev, dictionaries) in tasks.items():
        scores = []
        for setting in settings:
            matched = folder / "matched.jsonl"
            command = [dsner, "match", "--dict", *dictionaries, "--to", "jsonl", *setting, str(dev)]
            matched.write_bytes(subprocess.check_output(command, stderr=subprocess.DEVNULL))
            score = subprocess.check_output([dsner, "score", "--json", dev, matched])
            scores.append(json.loads(score)["f1"])
        print(f"{name:20}", *(f"{score:13.2f}" for score in scores))


def linking(link: str, seed: int, folder: Path) -> None:
    """The ontology without a third of its exact synonyms, and then without a tenth of its terms."""
    terms = mirrored(ONTOLOGY).read_text().split("[Term]\n")[1:]
    terms = [term for term in terms if "is_obsolete: true" not in term]
    ids = [term.split("\n")[0].removeprefix("id: ") for term in terms]
    lines = [(at, line) for at, term in enumerate(terms) for line in term.splitlines()]
    synonyms = [(at, line) for at, line in lines if re.match(r'synonym: ".*" EXACT', line)]
    rng = random.Random(seed)

    def links(kept: list[str], mentions: list[tuple[int, str]]) -> list[tuple[bool, float]]:
        """For each synonym that gets an id, whether that is its own, and the score."""
        (folder / "kept.obo").write_text("".join(f"[Term]\n{term}\n" for term in kept))
        names = "".join(line.split('"')[1] + "\n" for _, line in mentions)
        output = subprocess.check_output(
            [link, f"X={folder}/kept.obo", "X"], input=names, text=True
        )
        found = zip(mentions, (line.split("\t") for line in output.splitlines()), strict=True)
        return [(ids[at] == id_, float(score)) for (at, _), (id_, score) in found if id_]

    held_out = rng.sample(synonyms, len(synonyms) // 3)
    kept = list(terms)
    for at, line in held_out:
        kept[at] = kept[at].replace(line + "\n", "")
    found = links(kept, held_out)
    absent = set(rng.sample(range(len(terms)), len(terms) // 10))
    strangers = [(at, line) for at, line in synonyms if at in absent]
    wrong = links([term for at, term in enumerate(terms) if at not in absent], strangers)

    print(f"seed {seed}: {len(held_out)} synonyms held out, {len(strangers)} of absent terms")
    print(f"{'threshold':>13}{'right id':>10}{'precision':>11}{'absent, given an id':>21}")
    for threshold in [*THRESHOLDS, 1.0]:
        given = [is_right for is_right, score in found if score >= threshold]
        recall, precision = sum(given) / len(held_out), sum(given) / len(given)
        false = sum(score >= threshold for _, score in wrong) / len(strangers)
        title = "exact look-up" if threshold == 1 else threshold
        print(f"{title:>13}{recall:10.1%}{precision:11.1%}{false:21.1%}")


def write_dump(path: Path) -> None:
    """Entities of about 1.2 kB, far below Wikidata's mean. The classes come after their members."""
    rng = random.Random(1)
    syllables = [a + b for a in "bdfghklmnprstvz" for b in ["a", "e", "i", "o", "u", "an", "el"]]
    words = ["".join(rng.choices(syllables, k=3)).title() for _ in range(200_000)]

    def statement(property_: str, item: int) -> list[dict[str, Any]]:
        value = {"entity-type": "item", "numeric-id": item, "id": f"Q{item}"}
        datavalue = {"value": value, "type": "wikibase-entityid"}
        snak = {"snaktype": "value", "property": property_, "datavalue": datavalue}
        return [{"mainsnak": snak, "type": "statement", "rank": "normal"}]

    def in_languages(text: str) -> dict[str, Any]:
        return {code: {"language": code, "value": text} for code in ["de", "en", "es", "fr"]}

    template = {
        "type": "item",
        "id": "Q%(id)d",
        "labels": in_languages("%(name)s"),
        "descriptions": in_languages("a synthetic entity"),
        "aliases": {"en": [{"language": "en", "value": "%(alias)s"}]},
        "claims": {name: statement(name, -1) for name in ["%(property)s", "P17", "P131"]},
        "sitelinks": {"enwiki": {"site": "enwiki", "title": "%(name)s", "badges": []}},
    }
    line = json.dumps(template, separators=(",", ":")).replace("-1", "%(class)d")
    first_class = ENTITIES - CLASSES + 1
    with path.open("w") as dump:
        dump.write("[\n")
        for number in range(1, ENTITIES + 1):
            # The last two classes are the roots of all the others.
            is_class = number >= first_class
            parent = rng.randint(min(max(number + 1, first_class), ENTITIES - 1), ENTITIES)
            entity = {
                "id": number,
                "name": " ".join(rng.choices(words, k=2)),
                "alias": " ".join(rng.choices(words, k=2)),
                "property": "P279" if is_class and number < ENTITIES - 1 else "P31",
                "class": parent,
            }
            dump.write(line % entity + (",\n" if number < ENTITIES else "\n]\n"))


def dump(link: str, folder: Path) -> None:
    """Times reading the names, and then also building the matcher from them."""
    path, text = folder / "dump.json", folder / "text.txt"
    write_dump(path)
    with path.open() as lines:
        name = json.loads([next(lines), next(lines)][1][:-2])["labels"]["en"]["value"]
    text.write_text(name + "\n")
    megabytes = path.stat().st_size / 1e6
    print(f"{ENTITIES} entities, {megabytes:.0f} MB")

    def show(title: str, started: float, processor: float) -> None:
        wall = time.perf_counter() - started
        print(
            f"  {title:15}{wall:5.1f} s, {megabytes / wall:4.0f} MB/s;"
            f" processor {processor:5.1f} s, {megabytes / processor:4.0f} MB/s"
        )

    every_class = f"types.A=Q{ENTITIES},Q{ENTITIES - 1}"
    for title, types in [
        ("one class kept", f"types.A=Q{ENTITIES - CLASSES + 1}"),
        ("all kept", every_class),
    ]:
        started = time.perf_counter()
        command = [link, f"{path},{types}", "A"]
        pipe = subprocess.PIPE
        child = subprocess.Popen(command, stdin=text.open(), stdout=pipe, stderr=pipe, text=True)
        assert child.stdout and child.stderr
        print(f"{title}: {child.stderr.readline().strip()}")
        ticks = Path(f"/proc/{child.pid}/stat").read_text().split()[13:15]
        show("read", started, sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"))
        _, status, usage = os.wait4(child.pid, 0)
        show("ready to match", started, usage.ru_utime + usage.ru_stime)
        print(f"  peak memory {usage.ru_maxrss / 1024:.0f} MiB")
        if status or (types == every_class and child.stdout.read() != "Q1\t1\n"):
            sys.exit(f"{title}: the dump was not read")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        match sys.argv[1:]:
            case ["variants", dsner]:
                variants(dsner, Path(scratch))
            case ["linking", link, *seeds] if seeds:
                for seed in seeds:
                    linking(link, int(seed), Path(scratch))
            case ["dump", link]:
                dump(link, Path(scratch))
            case _:
                sys.exit(__doc__)
