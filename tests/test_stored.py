"""What a release wrote must open in every later one, and answer as it did then.

These samples are never rewritten. Each folder that is named for a release was made by it, from
the bundled corpora, with fifty full answers beside each saved folder. `stored/store.py` makes one.
"""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

import slu_port
from tests.phrasebook import stand_in

STORED = Path(__file__).parent / "stored"
every_release = pytest.mark.parametrize("release", ["0.2.0", "0.3.0"])
MODELS = [
    *("crf", "crf-factored", "crf-paper", "two-level", "two-level-paper"),
    *("neural", "combination", "translate-input"),
]
WRONGLY_ANSWERED = ["quiero 2 de cereza", "quiero -18 de cerveza", "quiero 12.50 de limonada"]


def stored_answers(release, name):
    lines = (STORED / release / f"{name}.answers.jsonl").read_bytes().splitlines()
    return [json.loads(line) for line in lines]


def alike(stored):
    """Other processors round a little differently."""
    if isinstance(stored, dict):
        return {name: alike(value) for name, value in stored.items()}
    if isinstance(stored, list):
        return [alike(value) for value in stored]
    return pytest.approx(stored, abs=2e-3) if isinstance(stored, float) else stored


def as_json(answers, stored):
    """Without the fields that the release did not have yet."""
    fields = {name for row in stored for name in row}
    rows = json.loads(msgspec.json.encode(answers))
    return [{name: row[name] for name in row if name in fields} for row in rows]


@every_release
@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_keeps_its_answers(release, name):
    stored = [row for row in stored_answers(release, name) if row["text"] not in WRONGLY_ANSWERED]
    parsed = slu_port.load_model(STORED / release / name).parse([row["text"] for row in stored])
    assert as_json(parsed, stored) == alike(stored)


@pytest.mark.parametrize("name", ["crf", "two-level", "neural", "combination"])
def test_a_released_model_no_longer_guesses_a_value_or_cuts_a_number(name):
    cherry, *numbers = slu_port.load_model(STORED / "0.3.0" / name).parse(WRONGLY_ANSWERED)
    assert (cherry.spans[1].value, cherry.spans[1].nearest_value) == (None, "beer")
    found = [(row.surface(row.spans[0]), row.spans[0].value) for row in numbers]
    assert found == [("-18", None), ("12.50", None)]


@every_release
@pytest.mark.parametrize("ranker", ["ngram", "neural", "lm", "clm"])
def test_a_released_character_keeps_its_answers(release, ranker, monkeypatch):
    monkeypatch.chdir(STORED / release)  # in 0.2.0, the neural ranker names its encoder's folder
    stored = stored_answers(release, f"character-{ranker}")
    answers = slu_port.Character.load(f"character-{ranker}").ask([r["question"] for r in stored])
    assert as_json(answers, stored) == alike(stored)


@every_release
def test_a_released_phrasebook_keeps_its_answers(release):
    stored = stored_answers(release, "phrasebook")
    book = slu_port.Phrasebook.load(STORED / release / "phrasebook")
    answers = book.translate([row["text"] for row in stored], stand_in.parse)
    assert as_json(answers, stored) == alike(stored)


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


@pytest.mark.parametrize("folder", ["port", "character-port"])
def test_version_2_results_open_whole(folder, tmp_path):
    stored = json.loads((STORED / "0.3.0" / folder / "results.json").read_bytes())
    results = slu_port.read_results(STORED / "0.3.0" / folder)
    del stored["kind"], stored["format_version"]
    assert is_part(stored, json.loads(msgspec.json.encode(results)))
    slu_port.write_report([results], tmp_path / "page")
    assert "apertium:eng-spa" in (tmp_path / "page").read_text()


def is_part(stored, read):
    """A later release may have more fields."""
    if isinstance(stored, dict):
        return all(is_part(value, read[name]) for name, value in stored.items())
    if isinstance(stored, list):
        return len(stored) == len(read) and all(map(is_part, stored, read))
    return stored == read


@pytest.fixture
def filled(tmp_path, monkeypatch):
    """The ports of 0.3.0, with their sources and their filled sheets."""
    for name in ("port", "port-source", "character-port"):
        shutil.copytree(STORED / "0.3.0" / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_filled_sheets_of_a_released_port_still_count(filled):
    sheets = {name: (filled / "port" / name).read_bytes() for name in ("review.xlsx", "dev.xlsx")}
    before = slu_port.read_results("port")
    options = {"translators": ["apertium:eng-spa"], "models": ["crf"], "out": "port"}
    results = slu_port.port("port-source", source="en", target="es", **options)
    assert results.sizes.dev == before.sizes.dev > 0
    assert "Reviewed in es.po: 1 approved, 4 corrected, 1 rejected." in results.notes
    assert "¿Qué bici prefieres?" in (filled / "port/project/domain.yml").read_text()
    examples = (filled / "port/project/data/nlu.yml").read_text()
    assert '¿hay bicis en [Londres]{"entity": "city", "value": "London"}?' in examples
    assert 'una [eléctrica]{"entity": "bike", "value": "electric"}, por favor' in examples
    assert "- aquí en [Sevilla](city)\n" in examples  # 0.3.0 gave it the value London
    assert sheets == {name: (filled / "port" / name).read_bytes() for name in sheets}


def test_the_filled_sheet_of_a_released_character_still_counts(filled, cli):
    source = STORED / "0.3.0/character-source.csv"
    options = "--from", "en", "--to", "es", "--ranker", "ngram", "--translator", "apertium:eng-spa"
    assert cli("qa", "port", source, *options, "--out", "character-port").returncode == 0
    [answer] = slu_port.Character.load("character-port/model").ask(["Hola"])
    assert answer.response == "Buenos días. Pase."
