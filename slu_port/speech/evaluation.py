"""Word accuracy, and concept accuracy on text beside speech."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from slu_port.core.errors import CorpusError
from slu_port.core.progress import track
from slu_port.core.utterance import Utterance
from slu_port.metrics.pairing import Named
from slu_port.metrics.scoring import score_systems
from slu_port.metrics.words import word_accuracy
from slu_port.speech.listener import Listener
from slu_port.speech.manifest import Recording
from slu_port.speech.protocol import Heard
from slu_port.speech.results import SpeechResult, Stage, Weights, usual_weights
from slu_port.speech.tuning import tune
from slu_port.speech.understanding import understand


class Evaluation(NamedTuple):
    """`transcripts` are the rescored ones, which no concept model had a say in."""

    result: SpeechResult
    transcripts: list[str]


def evaluate(listener: Listener, dev: Sequence[Recording], test: Sequence[Recording]) -> Evaluation:
    """Tune on `dev`, which may be empty, and then measure on `test`."""
    parser, name, references = listener.parser, listener.name_for(test[0]), said_in(test)
    if dev:
        weights = tune(listener, said_in(dev), _hear(listener, dev))
    else:
        weights = usual_weights(name) if listener.rescorer else Weights()
    heard = _hear(listener, test)
    rescored = listener.rescore(heard, weights)
    parses = {
        "first": understand(parser, [each.nbest for each in heard], 0),
        "rescored": understand(parser, rescored, 0),
        "speech": understand(parser, rescored, weights.meaning),
        "text": parser.parse(references),
    }
    systems = [Named(*each) for each in parses.items()]
    scores = dict(zip(parses, score_systems(Named("test", references), systems), strict=True))

    def stage(key: str) -> Stage:
        return Stage(word_accuracy(_texts(references), _texts(parses[key])), scores[key])

    voices = tuple(sorted({each.voice for each in test if each.voice}))
    result = SpeechResult(
        recognizer=name,
        synthetic=bool(voices),
        voices=voices,
        utterances=len(test),
        dev_utterances=len(dev),
        weights=weights,
        text=scores["text"],
        first=stage("first"),
        rescored=stage("rescored"),
        speech=stage("speech"),
        faults=tuple(each.message for each in heard if each.message),
    )
    return Evaluation(result, _texts(parses["rescored"]))


def said_in(recordings: Sequence[Recording]) -> list[Utterance]:
    """The references, without ids: several speakers may have said the same sentence."""
    return [replace(each.reference, id=None) for each in recordings]


def _hear(listener: Listener, recordings: Sequence[Recording]) -> list[Heard]:
    """If no file can be read, the manifest is at fault, and a score of zero would mislead."""
    heard = list(map(listener.hear, track(recordings, "Recognising")))
    if all(each.fault == "unreadable" for each in heard):
        raise CorpusError(f"none of {len(heard)} recordings can be read, as {heard[0].message}")
    return heard


def _texts(rows: Sequence[Utterance]) -> list[str]:
    return [row.text for row in rows]
