"""Dev and test sets that give values in place of spans."""

import json
import runpy
from pathlib import Path

import pytest
from msgspec.structs import replace

import slu_port
from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Slot


def to_slots(rows):
    return [replace(row, spans=(), slots=row.list_slots()) for row in rows]


def test_a_port_chooses_and_reports_by_requests(french, spanish, options, poor, saved):
    dev = to_slots(spanish)
    dev[0] = replace(dev[0], slots=(Slot("city", ("toledo", "tolède")),))
    options["translators"].append(poor)
    results = slu_port.port(french, dev=saved("dev.jsonl", dev), **options)
    assert results.measure == results.searches[0].measure == "request_accuracy"
    assert results.chosen.dev.counts.correct_requests == len(dev) - 1
    assert results.chosen.dev.concept_accuracy is None
    assert slu_port.read_results(options["out"]) == results
    page = (options["out"] / "report.html").read_text()
    assert "request accuracy on dev" in page
    assert "city = toledo or tolède" in page


def test_the_paper_s_preset_chooses_by_concepts(french, spanish, options):
    results = slu_port.port(french, dev=spanish, preset="paper", **options)
    assert results.measure == results.searches[0].measure == "concept_accuracy"


def test_slots_calibrate_a_model_as_their_spans_would(spanish, other_spanish):
    by_spans, by_slots, by_intents = (
        slu_port.train(spanish, language="es", model="crf", dev=dev).calibration
        for dev in (
            other_spanish,
            to_slots(other_spanish),
            [row.with_spans(()) for row in other_spanish],
        )
    )
    assert by_slots == by_spans != by_intents


def test_slots_cannot_be_trained_on(french, options):
    with pytest.raises(CorpusError, match="utterance 1: slots give values without their places"):
        slu_port.port(to_slots(french), **options)
    with pytest.raises(CorpusError, match="not training; mark the words"):
        slu_port.train(to_slots(french), language="fr", model="crf")


def test_the_home_table_scores_only_its_own_labels(tmp_path, monkeypatch, capsys):
    class AlwaysOn:
        def parse(self, rows):
            spans = slu_port.Span(0, 3, "name"), slu_port.Span(4, 6, "state")
            said = {"intent": "HassTurnOn", "intent_confidence": 0.9, "spans": spans}
            return [slu_port.Utterance(text=row.text, **said) for row in rows]

    intents = ["HassTurnOn", "HassTurnOff", "HassTurnOn", "HassTurnOn", "HassGetState"]
    rows = ({"text": "luz ya", "intent": each, "slots": {"name": "Luz"}} for each in intents)
    (tmp_path / "es.dev.jsonl").write_text("\n".join(map(json.dumps, rows)))
    monkeypatch.setattr(slu_port, "load_model", lambda folder, lists: AlwaysOn())
    script = Path(__file__).parents[2] / "recipes/home/score.py"
    runpy.run_path(script)["main"](tmp_path, Path("es-none"))
    assert "mean of none 60.0 60.0 0.0 25.0" in " ".join(capsys.readouterr().out.split())
