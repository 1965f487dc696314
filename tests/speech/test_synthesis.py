import numpy as np
import pytest

from slu_port.core.errors import CorpusError, ModelError, OutputError, SettingsError
from slu_port.speech import voices
from slu_port.speech.audio import read_audio
from slu_port.speech.evaluation import read_spoken_set
from slu_port.speech.manifest import draw_sample
from slu_port.speech.voices import write_spoken_set


def test_a_text_is_spoken_once():
    class Voice:
        name = version = "counting"
        calls = 0

        def say(self, text):
            self.calls += 1
            return np.sin(np.arange(8_000, dtype=np.float32))

    voice = Voice()
    assert voices.synthesise("yes", voice) == voices.synthesise("yes", voice)
    assert (voice.calls, len(read_audio(voices.synthesise("yes", voice)))) == (1, 14_400)


def test_espeak_speaks_a_language_that_piper_lacks(tmp_path, monkeypatch):
    (tmp_path / "voices.json").write_text('{"en_US-john-medium": {}}')
    monkeypatch.setattr(voices, "_fetch_file", tmp_path.joinpath)
    assert voices.open_voice(None, "es-ES").name == "espeak:es"


def test_a_text_is_never_an_option_of_espeak():
    assert len(voices.open_voice("espeak", "es").say("--version")) > 4_000


def test_a_voice_that_does_not_exist_is_refused(tmp_path):
    for spec in ("festival", "espeak:qqq"):
        with pytest.raises(SettingsError, match="voice"):
            voices.open_voice(spec, "es")
    for name in ("v.onnx", "v.onnx.json"):
        (tmp_path / name).write_text("{}")
    with pytest.raises(ModelError, match="not a whole Piper voice"):
        voices.open_voice(f"piper:{tmp_path}/v.onnx", "es").say("hola")


def test_a_written_set_keeps_its_labels_and_stays_known_as_synthetic(tmp_path, rows):
    manifest = write_spoken_set(rows[:2], "en", "espeak", tmp_path)
    recordings = read_spoken_set(manifest, "test", "en", None, None)
    assert [each.reference.spans for each in recordings] == [row.spans for row in rows[:2]]
    assert all(each.voice == "espeak:en" and each.sound.is_file() for each in recordings)


def test_the_user_s_own_recordings_are_not_replaced(tmp_path, rows):
    (tmp_path / "audio").mkdir()
    (tmp_path / "audio/mine.wav").write_text("mine")
    with pytest.raises(OutputError, match=r"mine\.wav"):
        write_spoken_set(rows[:1], "en", "espeak", tmp_path)


def test_a_set_to_score_on_needs_what_was_said(tmp_path):
    (tmp_path / "m.csv").write_text("audio,text\na.wav,hello\nb.wav,\n")
    with pytest.raises(CorpusError, match=r"b\.wav has no text"):
        read_spoken_set(tmp_path / "m.csv", "test", "en", None, None)


def test_a_smaller_sample_is_part_of_a_larger_one():
    assert set(draw_sample(range(99), 5)) < set(draw_sample(range(99), 20)) != set(range(20))
    assert draw_sample(range(99), None) == list(range(99))
