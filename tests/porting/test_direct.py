from pathlib import Path

import pytest

import slu_port
from slu_port.core.errors import CorpusError, OutputError, SettingsError
from slu_port.core.written import publishing
from tests.models.toy import ROWS, row

HOTEL = Path(__file__).parents[2] / "corpora" / "hotel"


def test_train_takes_rows_or_several_corpora(tmp_path):
    slu_port.write_corpus(slu_port.Corpus(tuple(ROWS[:6])), tmp_path / "first.jsonl")
    whole = slu_port.train(ROWS, language="spa", model="crf")
    joined = slu_port.train([tmp_path / "first.jsonl", ROWS[6:]], language="es", model="crf")
    assert whole.pack() == joined.pack()


def test_train_refuses_a_bad_preset_or_folder_before_reading(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(SettingsError, match="default or paper"):
        slu_port.train("missing.jsonl", language="es", preset="best")
    with pytest.raises(OutputError, match=r"notes\.txt"):
        slu_port.train("missing.jsonl", language="es", out=tmp_path)


def test_rows_that_repeat_dev_are_left_out_and_counted(caplog):
    dev, leak = [row("ponme la cena", "book")], [row("¡Ponme la cena!", "order")]
    model = slu_port.train([*ROWS, *leak], language="es", model="crf", dev=dev, extra=leak)
    assert "order" not in model.classifier.labels
    assert "1 of the 16 rows of the corpus" in caplog.text
    with pytest.raises(CorpusError, match="every row here is in the dev set"):
        slu_port.train(ROWS, language="es", dev=ROWS)


def test_a_ports_model_is_not_replaced(tmp_path):
    with publishing(tmp_path) as staged:
        slu_port.train(ROWS, language="es", model="crf").save(staged / "model")
    with pytest.raises(OutputError, match="a port's model"):
        slu_port.train(ROWS, language="es", model="crf", out=tmp_path / "model")


def test_text_in_another_language_is_refused():
    with pytest.raises(CorpusError, match=r"fr\.dev\.jsonl.*in fr, where es"):
        slu_port.train(ROWS, language="es", dev=HOTEL / "fr.dev.jsonl")


def test_without_the_encoder_the_default_is_the_crf_and_says_why(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("SLU_PORT_ENCODER", str(tmp_path))
    assert slu_port.train(ROWS, language="es", out=tmp_path / "model").kind == "crf"
    assert "without the neural model" in caplog.text
    assert "hotel" in (tmp_path / "model" / "lm.arpa").read_text()
    assert slu_port.load_model(tmp_path / "model").kind == "crf"
