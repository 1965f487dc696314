import sys
from pathlib import Path

import pytest

from slu_port.core.errors import CorpusError
from slu_port.core.rows import Origin, Row, make_given_rows
from slu_port.core.utterance import Utterance
from slu_port.formats.markup import parse_markup
from slu_port.ngram.settings import LmSettings
from slu_port.speech.language_model import make_lm, write_language_model


def test_files_sentences_and_annotated_rows_are_searched_together(tmp_path):
    (tmp_path / "junk.txt").write_text("the weather is fine\n" * 9)
    rows = [parse_markup("vuelo a [Oslo](city)"), parse_markup("hotel en [Lima](city)")]
    texts = [tmp_path / "junk.txt", rows, ["quiero dos noches"]]
    written = make_lm(
        *texts, dev=["vuelo a Lima", "quiero dos noches más"] * 3, out=tmp_path / "lm"
    )
    assert written.search.best.names == ("#2", "#3")
    assert len(written.search.scores) == 7
    assert "slot values" in written.weights


def test_without_kenlm_the_search_runs_and_the_file_is_written(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "kenlm", None)
    written = make_lm(["a b"], ["c d"], dev=["a b b"], out=tmp_path / "lm")
    assert (written.search.best.names, written.dev_perplexity) == (("#1",), None)
    assert "\ta b\t" in (tmp_path / "lm").read_text()


@pytest.mark.parametrize("language", ["tr", None])
def test_turkish_capitals_are_lowered_as_turkish(tmp_path, language):
    make_lm(["Işıkları aç", "KAPIYI İzmir"], language=language, out=tmp_path / "lm")
    written = (tmp_path / "lm").read_text("utf-8")
    assert "\tışıkları aç" in written and "\tkapıyı izmir" in written


def test_lines_that_repeat_dev_are_left_out_and_counted(tmp_path, caplog):
    text, general = ["a b", "Secret, words!"], [["c", "secret words"]]
    make_lm(text, general=general, dev=["secret words", "a"], out=tmp_path / "lm")
    assert caplog.text.count("1 of the 2 rows of #1 repeat") == 2
    assert "secret" not in (tmp_path / "lm").read_text()


def test_text_in_another_language_is_refused(tmp_path):
    french = Path(__file__).parents[2] / "corpora/hotel/fr.dev.jsonl"
    with pytest.raises(CorpusError, match=r"dev\.jsonl: this text is in fr"):
        make_lm(["quiero una suite"], dev=french, language="es", out=tmp_path / "lm")


@pytest.mark.parametrize(
    ("settings", "wanted", "unwanted"),
    [
        (LmSettings(), ["una suite", "dos noches", "del registro"], ["uno suite", "frase entera"]),
        (
            LmSettings.paper(),
            ["una suite", "frase entera"],
            ["uno suite", "dos noches", "del registro"],
        ),
    ],
)
def test_a_port_counts_best_versions_and_the_paper_sentences(tmp_path, settings, wanted, unwanted):
    source = Utterance(text="une suite")

    def translation(text, method, kind="utterance", source=source):
        return Row(Utterance(text=text), "es", Origin.MACHINE, source, "one", method, kind=kind)

    rows = [translation("una suite", "markers"), translation("uno suite", "segments")]
    rows += [translation("frase entera", "", "sentence", Utterance(text="phrase entière"))]
    rows += make_given_rows([Utterance(text="dos noches")], "es")
    out = tmp_path / "lm"
    written = write_language_model(
        rows, out, language="es", settings=settings, translators=["one"], logs=["del registro"]
    )
    assert written.chosen == ("one",)
    assert [pair for pair in wanted + unwanted if pair in out.read_text()] == wanted
