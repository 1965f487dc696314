import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import slu_port
from slu_port.core.errors import CorpusError
from slu_port.core.manifest import add_files
from slu_port.speech.evaluation import evaluate, measure_speech
from slu_port.speech.hypotheses import Heard, Hypothesis
from slu_port.speech.listener import Listener, Transcriber, open_listener
from slu_port.speech.manifest import Recording, list_recordings
from slu_port.speech.results import LmWeights
from tests.speech.sound import write_audio

SAID = "book a room in boston for two nights"
MISHEARD = [Hypothesis("Book a room in bus done fortnights.", -1.0), Hypothesis(SAID, -1.2)]
RELEASED = Path(__file__).parents[1] / "stored/0.2.0"


@pytest.fixture
def listener(model, arpa):
    return Listener(model, Transcriber("pocketsphinx", "en", arpa))


def misheard(rows, scale=1.0):
    """A recognizer that ranks the right words second."""
    lists = (
        (
            Hypothesis(row.text.replace("nights", "knights"), -scale),
            Hypothesis(row.text, -3 * scale),
        )
        for row in rows
    )
    return [Recording(row, Heard(nbest)) for row, nbest in zip(rows, lists, strict=True)]


class StandIn:
    """Hears the sentence unless its first samples, which are silent, have noise in them."""

    name = version = "whisper:stand-in"

    def hear(self, samples):
        return MISHEARD[:1] if np.abs(samples[:1_000]).max() > 0.05 else MISHEARD


@pytest.mark.parametrize("scale", [0.01, 1, 30])
def test_tuning_finds_weights_for_scores_on_any_scale(listener, rows, scale):
    result, transcripts = evaluate(listener, misheard(rows[:6], scale), misheard(rows[6:], scale))
    assert result.first.word_accuracy < 90
    assert result.speech.word_accuracy == result.speech.scores.concept_accuracy == 100
    assert [each.text for each in transcripts] == [row.text for row in rows[6:]]


def test_test_has_no_say_in_the_weights(listener, rows):
    perfect = [Recording(row, Heard((Hypothesis(row.text, 0.0),))) for row in rows]
    result, _ = evaluate(listener, perfect, misheard(rows))
    assert result.weights == LmWeights()
    assert result.speech.word_accuracy == result.first.word_accuracy < 90


def test_a_recording_without_words_counts_against_speech_and_is_named(listener, rows):
    test = [
        Recording(rows[0], Heard((Hypothesis(rows[0].text, 0.0),))),
        Recording(rows[1], Heard.of([], "b.wav")),
    ]
    result, _ = evaluate(listener, [], test)
    assert (result.text.concept_accuracy, result.speech.scores.concept_accuracy) == (100, 50)
    assert result.faults == ("b.wav: no words were recognised",)


def test_a_set_of_which_no_file_can_be_read_gets_no_score(listener, rows, tmp_path):
    with pytest.raises(CorpusError, match=r"none of 1 recordings .*moved\.wav"):
        evaluate(listener, [], [Recording(rows[0], tmp_path / "moved.wav")])


def test_a_file_whose_name_is_not_utf_8_gets_its_line(listener, tmp_path):
    (result,) = listener.listen(list_recordings([tmp_path / "\udce9.wav"]))
    assert result.to_json().count("?.wav") == 2


def test_a_saved_model_brings_its_language_model_unless_another_is_named(
    model, arpa, spoken, tmp_path
):
    def heard(**options):
        listener = open_listener(model, tmp_path / "model", recognizer=StandIn(), **options)
        return listener.understand(next(iter(spoken.values()))).utterance.text

    model.save(tmp_path / "model")
    assert "bus done" in heard()
    add_files(tmp_path / "model", {"lm.arpa": arpa.read_bytes()})
    assert heard() == SAID
    slu_port.make_lm([MISHEARD[0].text], out=tmp_path / "other.arpa", language="en")
    assert "bus done" in heard(lm=tmp_path / "other.arpa")


def test_slot_values_are_scored_without_a_transcript_and_in_noise(model, arpa, spoken, tmp_path):
    (tmp_path / "a.flac").write_bytes(next(iter(spoken.values())))
    write_audio(tmp_path / "hiss.wav", np.random.default_rng(0).normal(0, 0.1, 9_000), 16_000)
    labels = [
        {"intent": "book", "slots": {"city": "Boston", "nights": "two nights"}},
        {"intent": "book", "slots": {"city": "boston"}},
        {"intent": "book", "slots": {"city": "paris", "nights": "two nights"}},
        {"intent": "cancel", "slots": {"city": "boston", "nights": "two nights"}},
    ]
    lines = (json.dumps({"audio": "a.flac", **each}) for each in labels)
    (tmp_path / "m.jsonl").write_text("\n".join(lines))
    options = {"recognizers": [StandIn()], "noise": tmp_path / "hiss.wav", "snrs": [60, 0]}
    (result,) = measure_speech(model, tmp_path, test=tmp_path / "m.jsonl", lm=arpa, **options)
    ((_, figures),) = result.tables()
    assert [row[:2] for row in figures] == [
        *(("none", 50), ("hiss.wav at 60 dB", 50), ("hiss.wav at 0 dB", 0), ("mean in noise", 25))
    ]
    assert result.conditions[0].extra_slots == 25


def test_a_released_port_keeps_its_tuned_weights_and_its_subsets(tmp_path):
    port = shutil.copytree(RELEASED / "port", tmp_path / "port")
    row = {
        "text": "una habitación doble",
        "nbest": ["una habitación noble", "una habitación doble"],
    }
    (tmp_path / "m.jsonl").write_text(json.dumps({**row, "intent": "book"}))
    (result,) = slu_port.evaluate_speech(port, test=tmp_path / "m.jsonl")
    assert result.subsets and result.speech.word_accuracy < 100
    results = json.loads((port / "results.json").read_text())
    (entry,) = results["speech"]
    weights = {"language": 3.0, "word": 0.0, "meaning": 0.5}
    entry |= {"dev_utterances": 9, "weights": weights, "rescored": entry["speech"]}
    del entry["conditions"], entry["noise"]
    (port / "results.json").write_text(json.dumps(results))
    assert slu_port.read_results(port / "results.json").speech[0].tables()
    (understood,) = slu_port.parse_speech(port, tmp_path / "m.jsonl")
    assert understood.utterance.text == row["text"]
