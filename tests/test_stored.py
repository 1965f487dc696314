"""What a release wrote must open in every later one. These samples are never rewritten."""

from pathlib import Path

import pytest

import slu_port

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("kind", ["crf", "two-level", "neural", "combination", "translate-input"])
def test_a_version_1_model_still_parses(kind):
    model = slu_port.load_model(STORED / "v1" / kind)
    [parsed] = model.parse(["una sala en lima"])
    assert (model.kind, model.language, parsed.intent) == (kind, "es", "book")
    assert [(span.label, parsed.surface(span)) for span in parsed.spans] == [("city", "lima")]


def test_version_1_results_still_make_a_report(tmp_path):
    slu_port.write_report([slu_port.read_results(STORED / "v1/results.json")], tmp_path / "page")
    assert "apertium:fr-es" in (tmp_path / "page").read_text()
