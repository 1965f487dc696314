import sys

import pytest

from slu_port.core.errors import CorpusError
from slu_port.speech.evaluation import evaluate
from slu_port.speech.listener import Listener
from slu_port.speech.manifest import Recording, list_recordings
from slu_port.speech.protocol import Heard, Hypothesis
from slu_port.speech.rescoring import Rescorer
from slu_port.speech.results import Weights
from slu_port.speech.understanding import understand

SAID = "book a room in boston for two nights"
MISHEARD = [Hypothesis("Book a room in bus done fortnights.", -1.0), Hypothesis(SAID, -1.2)]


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


def test_the_language_model_overrules_the_recognizer_only_by_its_weight(arpa):
    pytest.importorskip("kenlm")
    rescorer = Rescorer(arpa)
    assert rescorer.rescore(MISHEARD, Weights()) == MISHEARD
    assert rescorer.rescore(MISHEARD, Weights(language=0.3))[0].text == SAID


@pytest.mark.parametrize("kind", ["crf", "two-level"])
def test_each_model_prefers_the_hypothesis_that_it_understands(models, kind):
    model = models[kind]
    assert model.decodes_alternatives == (kind == "two-level")
    assert understand(model, [MISHEARD], 0)[0].text == MISHEARD[0].text
    nothing, chosen = understand(model, [[], MISHEARD], 2.0)
    assert (nothing.text, nothing.intent) == ("", None)
    assert chosen == model.parse([SAID])[0]


@pytest.mark.parametrize("kind", ["crf", "two-level"])
def test_a_sure_recognizer_is_not_overruled(models, kind):
    nbest = [MISHEARD[0], Hypothesis(SAID, -1000.0)]
    assert understand(models[kind], [nbest], 0.1)[0].text == MISHEARD[0].text


@pytest.mark.parametrize("scale", [0.01, 1, 30])
def test_tuning_finds_weights_for_scores_on_any_scale(models, arpa, rows, scale):
    pytest.importorskip("kenlm")
    listener = Listener(models["crf"], "whisper", arpa)
    result, transcripts = evaluate(listener, misheard(rows[:6], scale), misheard(rows[6:], scale))
    assert result.first.word_accuracy < 90
    assert result.speech.word_accuracy == result.speech.scores.concept_accuracy == 100
    assert transcripts == [row.text for row in rows[6:]]


def test_test_has_no_say_in_the_weights(models, arpa, rows):
    perfect = [Recording(row, Heard((Hypothesis(row.text, 0.0),))) for row in rows]
    result, _ = evaluate(Listener(models["crf"], "whisper", arpa), perfect, misheard(rows))
    assert result.weights == Weights()
    assert result.speech.word_accuracy == result.first.word_accuracy < 90


def test_a_recording_without_words_counts_against_speech_and_is_named(models, arpa, rows):
    test = [
        Recording(rows[0], Heard((Hypothesis(rows[0].text, 0.0),))),
        Recording(rows[1], Heard.of([], "b.wav")),
    ]
    result, _ = evaluate(Listener(models["crf"], "whisper", arpa), [], test)
    assert (result.text.concept_accuracy, result.speech.scores.concept_accuracy) == (100, 50)
    assert result.faults == ("b.wav: no words were recognised",)


def test_a_set_of_which_no_file_can_be_read_gets_no_score(models, arpa, rows, tmp_path):
    test = [Recording(rows[0], tmp_path / "moved.wav")]
    with pytest.raises(CorpusError, match=r"none of 1 recordings .*moved\.wav"):
        evaluate(Listener(models["crf"], "pocketsphinx", arpa), [], test)


def test_without_kenlm_only_rescoring_is_left_out(models, arpa, rows, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "kenlm", None)
    listener, test = Listener(models["crf"], "whisper", arpa), misheard(rows[6:])
    heard = next(listener.listen(test, Weights(language=1.0))).utterance
    assert heard.text == test[0].sound.nbest[0].text
    assert evaluate(listener, misheard(rows[:6]), test).result.weights.language == 0
    assert caplog.text.count("kenlm is not installed") == 1


def test_a_file_whose_name_is_not_utf_8_gets_its_line(models, tmp_path):
    recordings = list_recordings([tmp_path / "\udce9.wav"])
    (result,) = Listener(models["crf"], "pocketsphinx", None).listen(recordings, Weights())
    assert result.to_json().count("?.wav") == 2
