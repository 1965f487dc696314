import logging

import numpy as np
import pytest

from slu_port.core.errors import SettingsError, SluPortError
from slu_port.speech.hypotheses import Hypothesis, UnfinishedError
from slu_port.speech.listener import Transcriber
from slu_port.speech.sphinx import guess_pronunciations


def test_pocketsphinx_hears_our_model_s_words_whatever_came_before(arpa, spoken, caplog):
    caplog.set_level(logging.INFO, "slu_port")
    transcriber, (one, other) = Transcriber("pocketsphinx", "en", arpa), spoken.values()
    *heard, again = (transcriber.hear(audio, "a") for audio in (one, other, one))
    assert [each.nbest[0].text for each in heard] == list(spoken)
    assert again == heard[0]
    assert "lacks 3; 1 got a pronunciation by rule, and 2 cannot" in caplog.text


def test_guessed_pronunciations_match_the_dictionary_s_for_regular_words():
    guessed = guess_pronunciations(["chair", "joking", "bird", "東"])
    assert guessed == {"chair": "CH EH R", "joking": "JH OW K IH NG", "bird": "B ER D"}


@pytest.mark.parametrize(
    ("spec", "message"), [("pocketsphinx", "English only"), ("kaldi", "not a recognizer")]
)
def test_a_recognizer_that_cannot_serve_is_refused(spec, message):
    with pytest.raises(SettingsError, match=message):
        assert Transcriber(spec, "es").name


@pytest.mark.parametrize("spec", ["pocketsphinx", "whisper:{}"])
def test_a_damaged_model_is_named(tmp_path, arpa, spoken, spec):
    cut = tmp_path / "cut.arpa"
    cut.write_bytes(arpa.read_bytes()[: arpa.stat().st_size // 2])
    transcriber = Transcriber(spec.format(tmp_path), "en", cut if spec == "pocketsphinx" else None)
    with pytest.raises(SluPortError, match=tmp_path.name):
        transcriber.hear(next(iter(spoken.values())), "a")


class Counting:
    name, calls = "counting", 0

    def __init__(self, version):
        self.version = version

    def hear(self, samples):
        self.calls += 1
        return [Hypothesis(f"{self.version} {len(samples)}", -1.0)]


def test_speech_that_a_recognizer_has_no_room_for_is_too_long_and_not_silence(spoken):
    class Full(Counting):
        def hear(self, samples):
            raise UnfinishedError

    assert Transcriber(Full("1"), "te").hear(next(iter(spoken.values())), "a").fault == "too-long"


def test_a_kept_list_serves_only_the_same_sound_version_and_language_model(spoken, arpa):
    def hear(recognizer, lm=None, change=None):
        return Transcriber(recognizer, "en", lm, remember=True).hear(audio, "a", change)

    audio, old, new = next(iter(spoken.values())), Counting("1"), Counting("2")
    assert hear(old) == hear(old)
    hear(old, change=np.flip)
    hear(old, arpa)
    hear(new)
    assert (old.calls, new.calls) == (3, 1)
