"""Splits BConTrasT or Tatoeba into train, dev and test pairs, and parses the English once.

python -m tests.benchmarks.phrasebook_data BCONTRAST_FOLDER|TATOEBA.tsv OUT

Writes OUT/train.tsv, dev.tsv, test.tsv and parses.conllu.
"""

import argparse
import json
import random
import re
import time
from collections import defaultdict
from pathlib import Path

from slu_port.core.held_out import HeldOut
from slu_port.formats.pairs import read_pairs
from slu_port.formats.table import write_table
from slu_port.lang.tokens import spoken_words
from slu_port.phrasebook.parsing import open_parser

# BConTrasT does not name a dialogue's domain, so the commonest kind of word decides it.
WANTED = ("restaurant|table|reservation", "pizza|topping|crust", "coffee|latte", "movie|ticket")
OTHER = ("uber|lyft|ride", r"\bauto\b|\bcar\b|appointment")
DEV_EVERY = 8
HELD_OUT, TRAIN_PAIRS = 1_000, 100_000


def dialogues(path):
    for turns in json.loads(path.read_text("utf-8")).values():
        pairs = [
            (t["source"], t["target"]) if t["speaker"] == "agent" else (t["target"], t["source"])
            for t in turns
        ]
        english = " ".join(source for source, _ in pairs).lower()
        if max(WANTED + OTHER, key=lambda words: len(re.findall(words, english))) in WANTED:
            yield pairs


def bcontrast(folder):
    """Dev is the new turns of every eighth training dialogue; the published dev set is test."""
    parts = {"train": [], "dev": []}
    for number, pairs in enumerate(dialogues(folder / "train.json")):
        parts["train" if number % DEV_EVERY else "dev"] += pairs
    seen = HeldOut(source for source, _ in parts["train"])
    parts["dev"] = [pair for pair in parts["dev"] if pair[0] not in seen]
    return parts | {"test": [pair for pairs in dialogues(folder / "dev.json") for pair in pairs]}


def tatoeba(path):
    """No source sentence is in two parts, even with other case or punctuation."""
    by_source = defaultdict(list)
    for pair in read_pairs(path):
        by_source[tuple(spoken_words(pair[0]))].append(pair)
    groups = list(by_source.values())
    random.Random(0).shuffle(groups)
    return {
        "train": [pair for group in groups[2 * HELD_OUT :] for pair in group][:TRAIN_PAIRS],
        "dev": [group[0] for group in groups[:HELD_OUT]],
        "test": [group[0] for group in groups[HELD_OUT : 2 * HELD_OUT]],
    }


def conllu_block(text, words):
    rows = (
        f"{n}\t{w.form}\t{w.lemma}\t{w.pos}\t_\t{w.features or '_'}\t{w.head + 1}\t{w.relation}"
        "\t_\t_\n"
        for n, w in enumerate(words, 1)
    )
    return f"# text = {' '.join(text.split())}\n{''.join(rows)}\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    parts = bcontrast(arguments.data) if arguments.data.is_dir() else tatoeba(arguments.data)
    for name, pairs in parts.items():
        write_table(arguments.out / f"{name}.tsv", ("source", "translation"), pairs)
        print(f"{name}: {len(pairs):,} pairs")
    texts = list(dict.fromkeys(source for pairs in parts.values() for source, _ in pairs))
    parse, start = open_parser(None, "en"), time.process_time()
    blocks = map(conllu_block, texts, parse(texts))
    (arguments.out / "parses.conllu").write_text("".join(blocks), "utf-8")
    print(f"parsed {len(texts):,} texts in {time.process_time() - start:.0f} s")


if __name__ == "__main__":
    main()
