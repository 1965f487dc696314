"""Ports with the neural model, and without it. The encoder is tiny and random."""

import pytest

from slu_port import load_model, port, read_corpus
from slu_port.core.errors import SettingsError


@pytest.fixture
def defaults(options):
    return options | {"models": None, "transfer": {"method": "segments"}}


@pytest.fixture
def no_encoder(tmp_path, monkeypatch):
    monkeypatch.setenv("SLU_PORT_ENCODER", str(tmp_path))


def written(options):
    return {path.name for path in options["out"].iterdir() if path.name[0] != "."}


def test_a_default_port_trains_all_three_kinds_and_the_source_alone(
    french, spanish, poor, good, defaults
):
    results = port(french, dev=spanish, **defaults | {"translators": [poor, good]})
    assert {each.model for each in results.models} == {"neural", "crf", "two-level", "combination"}
    assert [(each.model, len(each.search.scores)) for each in results.searches] == [
        (kind, 3) for kind in ("neural", "crf", "two-level")
    ]
    assert (results.source_alone.translators, results.missed) == ((), {})
    assert results.source_alone.dev.intent_accuracy is not None


def test_without_the_encoder_the_port_goes_on_and_says_what_was_missed(
    french, defaults, no_encoder
):
    results = port(french, **defaults)
    assert (results.chosen.model, list(results.missed)) == ("crf", ["neural"])
    assert "neural model was not trained" in (defaults["out"] / "report.html").read_text()
    with pytest.raises(SettingsError, match="encoder"):
        port(french, **defaults | {"models": ["neural"]})


@pytest.mark.parametrize(
    "change",
    [{"translators": ["none"]}, {"translators": [], "target": "ta"}],
    ids=["asked", "none"],
)
def test_with_no_translator_the_encoder_ports_alone(french, defaults, change):
    results = port(french, **defaults | change)
    assert written(defaults) == {"model", "results.json", "report.html", "dev.xlsx"}
    model = load_model(defaults["out"] / "model")
    assert (model.kind, model.language) == ("neural", results.target)
    assert model.parse(french[:1])[0].intent == "book"
    assert bool(results.warnings) == (not change["translators"])


def test_with_neither_a_translator_nor_the_language_a_port_is_refused(
    french, defaults, monkeypatch
):
    monkeypatch.delenv("SLU_PORT_ENCODER")
    with pytest.raises(SettingsError, match="qu"):
        port(french, **defaults | {"translators": ["none"], "target": "qu"})


def test_a_small_model_cannot_do_without_a_translator(french, options):
    with pytest.raises(SettingsError, match="crf learns from translations"):
        port(french, **options | {"translators": ["none"]})


def test_ids_do_not_shift_when_a_row_is_added(french, options, saved):
    def ids(rows):
        port(saved("nlu.yml", rows), **options)
        return {row.text: row.id for row in read_corpus(options["out"] / "train.jsonl")}

    assert ids(french[1:]).items() < ids(french).items()
