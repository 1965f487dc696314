"""Measuring a model on speech, beside the same sentences as text."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

from msgspec.structs import replace

from slu_port.core.errors import CorpusError, SettingsError
from slu_port.core.files import StrPath
from slu_port.core.parser import Parser
from slu_port.core.progress import track
from slu_port.core.utterance import Utterance
from slu_port.metrics.pairing import Named
from slu_port.metrics.scoring import score_systems
from slu_port.metrics.words import word_accuracy
from slu_port.speech import sets
from slu_port.speech.audio import Noise
from slu_port.speech.codec import Samples
from slu_port.speech.confidence import Transcript
from slu_port.speech.listener import OWN_LISTS, Listener, language_model_of, port_folder
from slu_port.speech.manifest import Recording
from slu_port.speech.meaning import compare
from slu_port.speech.protocol import Heard
from slu_port.speech.recognition import Transcriber
from slu_port.speech.results import Condition, SpeechResult, Stage, Weights
from slu_port.speech.subsets import SUBSETS_NAME, Subset, subsets_on_speech
from slu_port.speech.tuning import tune

logger = logging.getLogger(__name__)

USUAL_SNRS = (24, 21, 18, 15, 12, 9, 6)
_WIDEST_SNR = 100


def measure_speech(
    parser: Parser,
    folder: StrPath,
    *,
    test: StrPath,
    dev: StrPath | None = None,
    recognizers: Sequence[str] = ("whisper",),
    lm: StrPath | None = None,
    noise: StrPath | None = None,
    snrs: Sequence[float] = (),
    voice: str | None = None,
    sample: int | None = None,
    dev_sample: int | None = None,
    subsets: Sequence[Subset] = (),
) -> tuple[SpeechResult, ...]:
    """A result for each recognizer. `parser` is the model of `folder`, a port's or a model's."""
    if snrs and not noise:
        raise SettingsError("--snr needs something to mix in; add --noise FILE")
    if not all(abs(snr) <= _WIDEST_SNR for snr in snrs):
        raise SettingsError(f"--snr is in decibels; use -{_WIDEST_SNR} to {_WIDEST_SNR}")
    arpa = language_model_of(folder, lm)
    transcribers = (Transcriber(spec, parser.language, arpa, remember=True) for spec in recognizers)
    opened = [Listener(parser, transcriber) for transcriber in transcribers]
    background = Noise(noise) if noise else None
    tested = sets.spoken_set(test, "test", parser.language, voice, sample)
    tuning = sets.spoken_set(dev, "dev", parser.language, voice, dev_sample) if dev else []
    tuning = tuning and sets.apart_from(tested, tuning)
    listeners = {_only_name(listener, [*tuning, *tested]): listener for listener in opened}
    if noise and OWN_LISTS in listeners:
        raise SettingsError(f"{test}: n-best lists have no audio to add noise to; omit --noise")
    results, transcripts = [], []
    for name, listener in listeners.items():
        logger.info("Recognising %d recordings with %s", len(tuning) + len(tested), name)
        result, heard = evaluate(listener, tuning, tested)
        if noise and background:
            noisy = (
                _in_noise(listener, tested, result.weights, background, snr)
                for snr in dict.fromkeys(snrs or USUAL_SNRS)
            )
            result = replace(
                result, noise=Path(noise).name, conditions=(*result.conditions, *noisy)
            )
        results.append(result)
        transcripts.append(heard)
    if subsets and (port := port_folder(folder)) and results[0].text:
        scored = subsets_on_speech(
            port / SUBSETS_NAME, subsets, said_in(tested), transcripts, opened[0].mend
        )
        results = [replace(r, subsets=own) for r, own in zip(results, scored, strict=True)]
    return tuple(results)


def evaluate(
    listener: Listener, dev: Sequence[Recording], test: Sequence[Recording]
) -> tuple[SpeechResult, list[Transcript]]:
    """Tune on `dev`, which may be empty, and then measure on `test`. Gives the transcripts too."""
    weights = tune(listener, dev, _hear(listener, dev)) if dev else listener.weights_for(test[0])
    heard = _hear(listener, test)
    transcripts = [listener.choose(each, weights) for each in heard]
    parsed = listener.parse(transcripts)
    voices = tuple(sorted({each.voice for each in test if each.voice}))
    result = SpeechResult(
        recognizer=listener.name_for(test[0]),
        synthetic=bool(voices),
        voices=voices,
        utterances=len(test),
        dev_utterances=len(dev),
        weights=weights,
        conditions=(_condition(None, test, parsed),),
        faults=tuple(each.message for each in heard if each.message),
    )
    # Concept accuracy needs every transcript, with its concepts marked in it.
    if all(said.text and (said.spans or not slots) for said, _, _, slots in test):
        first = listener.parse([listener.choose(each, Weights()) for each in heard])
        result = _with_scores(result, listener.parser, said_in(test), first, parsed)
    return result, transcripts


def said_in(recordings: Sequence[Recording]) -> list[Utterance]:
    """The references, without ids: several speakers may have said the same sentence."""
    return [replace(each.reference, id=None) for each in recordings]


def _with_scores(
    result: SpeechResult,
    parser: Parser,
    said: list[Utterance],
    first: list[Utterance],
    final: list[Utterance],
) -> SpeechResult:
    systems = [Named("first", first), Named("speech", final), Named("text", parser.parse(said))]
    *on_speech, on_text = score_systems(Named("test", said), systems)
    before, after = (
        Stage(word_accuracy([row.text for row in said], [row.text for row in rows]), scores)
        for rows, scores in zip((first, final), on_speech, strict=True)
    )
    return replace(result, text=on_text, first=before, speech=after)


def _in_noise(
    listener: Listener, test: Sequence[Recording], weights: Weights, noise: Noise, snr: float
) -> Condition:
    heard = _hear(listener, test, partial(noise.added_to, snr=snr), f"Recognising at {snr:g} dB")
    return _condition(snr, test, listener.parse([listener.choose(h, weights) for h in heard]))


def _condition(
    snr: float | None, test: Sequence[Recording], parsed: Sequence[Utterance]
) -> Condition:
    differences = list(map(compare, test, parsed))
    return Condition(
        snr,
        understood=100 * fmean(not (each.wrong_intent or each.missed) for each in differences),
        extra_slots=100 * fmean(each.extra > 0 for each in differences),
        off_topic=100 * fmean(bool(row.off_topic) for row in parsed),
    )


def _hear(
    listener: Listener,
    recordings: Sequence[Recording],
    change: Callable[[Samples], Samples] | None = None,
    title: str = "Recognising",
) -> list[Heard]:
    """If no file can be read, the manifest is at fault, and a score of zero would mislead."""
    heard = [listener.hear(each, change) for each in track(recordings, title)]
    if all(each.fault == "unreadable" for each in heard):
        raise CorpusError(f"none of {len(heard)} recordings can be read, as {heard[0].message}")
    return heard


def _only_name(listener: Listener, recordings: Sequence[Recording]) -> str:
    if len({isinstance(each.sound, Heard) for each in recordings}) > 1:
        raise CorpusError(
            "dev and test mix audio with n-best lists, and weights tuned on one recognizer do not "
            "fit another; give nbest on every line of both, or on none"
        )
    return listener.name_for(recordings[0])
