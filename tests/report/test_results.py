import json
from pathlib import Path

import pytest

from slu_port.core.errors import CorpusError
from slu_port.report.page import write_results
from slu_port.report.runs import read_results

RELEASED = Path(__file__).parents[1] / "stored" / "0.2.0"


@pytest.mark.parametrize(
    ("name", "kind"), [("port", "port"), ("character-results.json", "character")]
)
def test_released_results_of_either_kind_are_published_again_with_their_kind(name, kind, tmp_path):
    results = read_results(RELEASED / name)
    write_results(results, tmp_path)
    assert json.loads((tmp_path / "results.json").read_bytes())["kind"] == kind
    assert read_results(tmp_path) == results
    assert "apertium:" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("content", "message"),
    [('{"format_version": 99}', "newer release"), ("[1]", "not the results"), ("{}", "missing")],
)
def test_any_other_file_gets_one_message(content, message, tmp_path):
    (tmp_path / "results.json").write_text(content)
    with pytest.raises(CorpusError, match=message):
        read_results(tmp_path)
