import sys

from slu_port.formats.markup import parse_markup
from slu_port.porting.lm_file import make_lm


def test_files_sentences_and_annotated_rows_are_searched_together(tmp_path):
    (tmp_path / "junk.txt").write_text("the weather is fine\n" * 9)
    rows = [parse_markup("vuelo a [Oslo](city)"), parse_markup("hotel en [Lima](city)")]
    texts = [tmp_path / "junk.txt", rows, ["quiero dos noches"]]
    written = make_lm(*texts, dev=["vuelo a Oslo", "quiero dos noches"] * 3, out=tmp_path / "lm")
    assert written.search.best.names == ("#2", "#3")
    assert len(written.search.scores) == 7
    assert "slot values" in written.weights


def test_without_kenlm_the_search_runs_and_the_file_is_written(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "kenlm", None)
    written = make_lm(["a b"], ["c d"], dev=["a b"], out=tmp_path / "lm")
    assert (written.search.best.names, written.dev_perplexity) == (("#1",), None)
    assert "\ta b\t" in (tmp_path / "lm").read_text()
