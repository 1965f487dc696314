"""What a release wrote must open in every later one, and answer as it did then.

These samples are never rewritten. `stored/0.2.0` was made by that release, from the bundled
corpora, with fifty full answers beside each saved folder.
"""

import json
from pathlib import Path

import msgspec
import pytest

import slu_port
from tests.phrasebook import stand_in

STORED = Path(__file__).parent / "stored"
RELEASED = STORED / "0.2.0"
MODELS = [
    *("crf", "crf-factored", "crf-paper", "two-level", "two-level-paper"),
    *("neural", "combination", "translate-input"),
]


def stored_answers(name):
    lines = (RELEASED / f"{name}.answers.jsonl").read_bytes().splitlines()
    return [json.loads(line) for line in lines]


def alike(stored):
    """Other processors round a little differently."""
    if isinstance(stored, dict):
        return {name: alike(value) for name, value in stored.items()}
    if isinstance(stored, list):
        return [alike(value) for value in stored]
    return pytest.approx(stored, abs=2e-3) if isinstance(stored, float) else stored


def as_json(answers, *, without=()):
    rows = json.loads(msgspec.json.encode(answers))
    return [{name: row[name] for name in row if name not in without} for row in rows]


@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_keeps_its_answers(name):
    stored = stored_answers(name)
    parsed = slu_port.load_model(RELEASED / name).parse([row["text"] for row in stored])
    assert as_json(parsed, without=("intent_ranking", "off_topic")) == alike(stored)


@pytest.mark.parametrize("ranker", ["ngram", "neural", "lm", "clm"])
def test_a_released_character_keeps_its_answers(ranker, monkeypatch):
    monkeypatch.chdir(RELEASED)  # the neural ranker names its encoder's folder
    stored = stored_answers(f"character-{ranker}")
    character = slu_port.Character.load(f"character-{ranker}")
    assert as_json(character.ask([row["question"] for row in stored])) == alike(stored)


def test_a_released_phrasebook_keeps_its_answers():
    stored = stored_answers("phrasebook")
    book = slu_port.Phrasebook.load(RELEASED / "phrasebook")
    assert as_json(book.translate([row["text"] for row in stored], stand_in.parse)) == alike(stored)


@pytest.mark.parametrize("kind", ["crf", "two-level", "neural", "combination", "translate-input"])
def test_a_version_1_model_still_parses(kind):
    model = slu_port.load_model(STORED / "v1" / kind)
    [parsed] = model.parse(["una sala en lima"])
    assert (model.kind, model.language, parsed.intent) == (kind, "es", "book")
    assert [(span.label, parsed.surface(span)) for span in parsed.spans] == [("city", "lima")]


@pytest.mark.parametrize("folder", ["v1", "0.2.0/port"])
def test_version_1_results_still_make_a_report(folder, tmp_path):
    results = slu_port.read_results(STORED / folder / "results.json")
    slu_port.write_report([results], tmp_path / "page")
    assert "apertium:fr-es" in (tmp_path / "page").read_text()
