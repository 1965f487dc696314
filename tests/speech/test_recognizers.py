import logging

import numpy as np
import pytest

from slu_port.core.errors import SettingsError, SluPortError
from slu_port.core.tokens import spoken_words
from slu_port.speech.audio import read_audio
from slu_port.speech.listener import Listener
from slu_port.speech.manifest import list_recordings
from slu_port.speech.pronunciation import guess_pronunciations
from slu_port.speech.protocol import Hypothesis
from slu_port.speech.recognition import Remembering, open_recognizer, recognise
from slu_port.speech.results import Weights


def test_pocketsphinx_hears_our_model_s_words_even_those_it_lacks(arpa, spoken, caplog):
    caplog.set_level(logging.INFO, "slu_port")
    heard = recognise(spoken.values(), open_recognizer("pocketsphinx", "en", arpa))
    assert [each.nbest[0].text for each in heard] == list(spoken)
    assert "lacks 3; 1 got a pronunciation by rule, and 2 cannot" in caplog.text


def test_an_answer_does_not_depend_on_the_files_before_it(arpa, spoken):
    one, other = spoken.values()
    first, _, again = recognise([one, other, one], open_recognizer("pocketsphinx", "en", arpa))
    assert first == again


def test_whisper_spells_numbers_as_the_language_model_does(models, arpa, spoken):
    said, path = next(iter(spoken.items()))
    listener = Listener(models["crf"], "whisper:openai/whisper-tiny", arpa)
    ((parse, heard),) = listener.listen(list_recordings([path]), Weights(language=0.1))
    assert spoken_words(parse.text)[-4:] == said.split()[-4:]
    assert [span.label for span in parse.spans] == ["city", "nights"]
    assert not any(character.isdigit() for each in heard.nbest for character in each.text)


def test_guessed_pronunciations_match_the_dictionary_s_for_regular_words():
    guessed = guess_pronunciations(["chair", "joking", "bird", "東"])
    assert guessed == {"chair": "CH EH R", "joking": "JH OW K IH NG", "bird": "B ER D"}


@pytest.mark.parametrize(
    ("spec", "message"), [("pocketsphinx", "English only"), ("kaldi", "not a recognizer")]
)
def test_a_recognizer_that_cannot_serve_is_refused(spec, message):
    with pytest.raises(SettingsError, match=message):
        open_recognizer(spec, "es")


@pytest.mark.parametrize("spec", ["pocketsphinx", "whisper:{}"])
def test_a_damaged_model_is_named(tmp_path, arpa, spoken, spec):
    (tmp_path / "cut.arpa").write_bytes(arpa.read_bytes()[: arpa.stat().st_size // 2])
    with pytest.raises(SluPortError, match=tmp_path.name):
        recognizer = open_recognizer(spec.format(tmp_path), "en", tmp_path / "cut.arpa")
        list(recognise(spoken.values(), recognizer))


class Counting:
    name, calls = "counting", 0

    def __init__(self, version):
        self.version = version

    def hear(self, samples):
        self.calls += 1
        return [Hypothesis(f"{self.version} {len(samples)}", -1.0)]


def test_a_kept_list_serves_only_the_same_sound_and_version(spoken):
    samples, old, new = read_audio(next(iter(spoken.values()))), Counting("1"), Counting("2")
    assert Remembering(old).hear(samples) == Remembering(old).hear(samples)
    Remembering(old).hear(np.flip(samples))
    Remembering(new).hear(samples)
    assert (old.calls, new.calls) == (2, 1)
