"""A fourth kind of model takes one file, `phrases.py`, and one line."""

import json
import subprocess
import sys

from slu_port import read_results, write_corpus
from slu_port.core.corpus import Corpus
from tests.models.toy import ROWS, row

WITH_THE_LINE = """
from slu_port.models.kinds import KINDS, Kind
KINDS["phrases"] = Kind("tests.models.phrases:PhraseTagger", "tests.models.phrases:PhraseLearner")
from slu_port.cli.main import run
run()
"""
RECIPE = """
from = "ca"
to = "es"
train = "train.jsonl"
dev = "dev.jsonl"
models = ["phrases"]
translators = ["file:one.tsv", "file:two.tsv"]
[phrases]
confidence = 0.75
[transfer]
embeddings = false
[search]
jobs = 1
"""


def run(*arguments, stdin=""):
    command = [sys.executable, "-c", WITH_THE_LINE, *arguments]
    return subprocess.check_output(command, input=stdin, text=True)


def test_a_new_kind_is_searched_trained_saved_and_parsed(tmp_path, saved):
    sources = [row(f"vull anar a [{city}](city)", "book") for city in ("lugo", "soria", "teruel")]
    write_corpus(Corpus((*sources, row("adéu", "bye"))), tmp_path / "train.jsonl")
    write_corpus(Corpus((ROWS[0], ROWS[1], ROWS[-1])), tmp_path / "dev.jsonl")
    for name, words in {"one": "quiero ir", "two": "voy"}.items():
        pairs = [f"{each.text}\t{each.text.replace('vull anar', words)}\n" for each in sources]
        saved(f"{name}.tsv", "".join(pairs) + "adéu\tadiós\n")
    run("port", saved("recipe.toml", RECIPE), "--out", tmp_path / "out")

    results = read_results(tmp_path / "out")
    assert (results.chosen.model, results.searches[0].model) == ("phrases", "phrases")
    assert json.loads((tmp_path / "out/model/tagger/phrases.json").read_text())[1] == 0.75
    parsed = json.loads(run("parse", tmp_path / "out/model", stdin="Quiero ir a Teruel"))
    assert (parsed["intent"], parsed["off_topic"]) == ("book", False)
    assert [(span["start"], span["label"]) for span in parsed["spans"]] == [(12, "city")]
