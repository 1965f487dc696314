"""Measuring a model on speech, beside the same sentences as text.

The sets are recordings or a corpus read aloud. Dev tunes the language model's weights, and test is
then heard as it is and in noise.
"""

import hashlib
import logging
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean

import numpy as np
from msgspec.structs import replace
from scipy.ndimage import uniform_filter

from slu_port.core.cache import fingerprint
from slu_port.core.errors import CorpusError, SettingsError
from slu_port.core.files import StrPath
from slu_port.core.held_out import HeldOut, check_apart
from slu_port.core.languages import base_language
from slu_port.core.parser import Parser
from slu_port.core.progress import track
from slu_port.core.utterance import Utterance
from slu_port.lang.identifying import check_language
from slu_port.lang.tokens import spoken_words
from slu_port.metrics.edits import count_edits
from slu_port.metrics.meaning import compare_meaning
from slu_port.metrics.pairing import Named
from slu_port.metrics.scoring import score_systems
from slu_port.metrics.words import word_accuracy
from slu_port.reading import read_corpus
from slu_port.speech.audio import Noise, Samples
from slu_port.speech.hypotheses import Heard, Transcript
from slu_port.speech.listener import (
    OWN_LISTS,
    Listener,
    Transcriber,
    find_language_model,
    find_port,
)
from slu_port.speech.manifest import Recording, draw_sample, is_manifest, read_manifest
from slu_port.speech.results import LmWeights, NoiseCondition, SpeechResult, Stage
from slu_port.speech.subsets import SUBSETS_NAME, BestSubset, score_subsets
from slu_port.speech.voices import open_voice, synthesise

logger = logging.getLogger(__name__)

USUAL_SNRS = (24, 21, 18, 15, 12, 9, 6)
_WIDEST_SNR = 100
# Wide, because the scores of a user's recognizer may be on any scale.
_LANGUAGE_WEIGHTS = np.geomspace(0.003, 30, 29)
_NATS_PER_WORD = np.arange(-2, 9)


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
    subsets: Sequence[BestSubset] = (),
) -> tuple[SpeechResult, ...]:
    """Measure each recognizer. `parser` is the model of `folder`, a port's or a model's."""
    if snrs and not noise:
        raise SettingsError("--snr needs something to mix in; add --noise FILE")
    if not all(abs(snr) <= _WIDEST_SNR for snr in snrs):
        raise SettingsError(f"--snr is in decibels; use -{_WIDEST_SNR} to {_WIDEST_SNR}")
    arpa = find_language_model(folder, lm)
    transcribers = (Transcriber(spec, parser.language, arpa, remember=True) for spec in recognizers)
    opened = [Listener(parser, transcriber) for transcriber in transcribers]
    background = Noise(noise) if noise else None
    tested = read_spoken_set(test, "test", parser.language, voice, sample)
    tuning = read_spoken_set(dev, "dev", parser.language, voice, dev_sample) if dev else []
    tuning = tuning and keep_apart(tested, tuning)
    listeners = {_name_recognizer(listener, [*tuning, *tested]): listener for listener in opened}
    if noise and OWN_LISTS in listeners:
        raise SettingsError(f"{test}: n-best lists have no audio to add noise to; omit --noise")
    results, transcripts = [], []
    for name, listener in listeners.items():
        logger.info("Recognising %d recordings with %s", len(tuning) + len(tested), name)
        result, heard = evaluate(listener, tuning, tested)
        if noise and background:
            noisy = (
                _measure_in_noise(listener, tested, result.weights, background, snr)
                for snr in dict.fromkeys(snrs or USUAL_SNRS)
            )
            result = replace(
                result, noise=Path(noise).name, conditions=(*result.conditions, *noisy)
            )
        results.append(result)
        transcripts.append(heard)
    if subsets and (port := find_port(folder)) and results[0].text:
        scored = score_subsets(
            port / SUBSETS_NAME, subsets, _list_references(tested), transcripts, opened[0].mend
        )
        results = [replace(r, subsets=own) for r, own in zip(results, scored, strict=True)]
    return tuple(results)


def evaluate(
    listener: Listener, dev: Sequence[Recording], test: Sequence[Recording]
) -> tuple[SpeechResult, list[Transcript]]:
    """Tune on `dev`, which may be empty, and then measure on `test`. Gives the transcripts too."""
    weights = (
        _tune_weights(listener, dev, _hear_all(listener, dev))
        if dev
        else listener.weights_for(test[0])
    )
    heard = _hear_all(listener, test)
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
        conditions=(_measure_understanding(None, test, parsed),),
        faults=tuple(each.message for each in heard if each.message),
    )
    # Concept accuracy needs every transcript, with its concepts marked in it.
    if all(said.text and (said.spans or not said.slots) for said, _, _ in test):
        first = listener.parse([listener.choose(each, LmWeights()) for each in heard])
        result = _add_scores(result, listener.parser, _list_references(test), first, parsed)
    return result, transcripts


def _list_references(recordings: Sequence[Recording]) -> list[Utterance]:
    """List what was said, without ids: several speakers may have said the same sentence."""
    return [replace(each.reference, id=None) for each in recordings]


def _add_scores(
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


def _measure_in_noise(
    listener: Listener, test: Sequence[Recording], weights: LmWeights, noise: Noise, snr: float
) -> NoiseCondition:
    heard = _hear_all(
        listener, test, partial(noise.mix_into, snr=snr), f"Recognising at {snr:g} dB"
    )
    return _measure_understanding(
        snr, test, listener.parse([listener.choose(h, weights) for h in heard])
    )


def _measure_understanding(
    snr: float | None, test: Sequence[Recording], parsed: Sequence[Utterance]
) -> NoiseCondition:
    differences = list(map(compare_meaning, _list_references(test), parsed))
    return NoiseCondition(
        snr,
        understood=100 * fmean(not (each.wrong_intent or each.missed) for each in differences),
        extra_slots=100 * fmean(each.extra > 0 for each in differences),
        off_topic=100 * fmean(bool(row.off_topic) for row in parsed),
    )


def _hear_all(
    listener: Listener,
    recordings: Sequence[Recording],
    change: Callable[[Samples], Samples] | None = None,
    title: str = "Recognising",
) -> list[Heard]:
    """Hear each recording. If none can be read, refuse them, since a zero would mislead."""
    heard = [listener.hear(each, change) for each in track(recordings, title)]
    if all(each.fault == "unreadable" for each in heard):
        raise CorpusError(f"none of {len(heard)} recordings can be read, as {heard[0].message}")
    return heard


def _name_recognizer(listener: Listener, recordings: Sequence[Recording]) -> str:
    if len({isinstance(each.sound, Heard) for each in recordings}) > 1:
        raise CorpusError(
            "dev and test mix audio with n-best lists, and weights tuned on one recognizer do not "
            "fit another; give nbest on every line of both, or on none"
        )
    return listener.name_for(recordings[0])


def read_spoken_set(
    path: StrPath, role: str, language: str, voice: str | None, size: int | None
) -> list[Recording]:
    """Read a manifest's recordings, or say a corpus in a synthetic voice; at most `size`."""
    if is_manifest(path):
        recordings = read_manifest(path, role)
        by_slots = any(each.reference.slots is not None for each in recordings)
        for said, _, _ in recordings:
            if not (said.text or said.slots is not None or (by_slots and said.intent)):
                raise CorpusError(
                    f"{path}: {said.id or 'a row'} has no text; add what was said, or a field "
                    'slots such as {"city": "Lyon"}'
                )
        check_language([each.reference.text for each in recordings], language, str(path))
        return draw_sample(recordings, size)
    corpus = read_corpus(path, role=role)
    if corpus.language and base_language(corpus.language) != base_language(language):
        raise CorpusError(f"{path}: this is {corpus.language}; name a set in {language}")
    check_language([row.text for row in corpus], language, str(path))
    speaker = open_voice(voice, language)
    speaking = track(draw_sample(corpus, size), f"Speaking with {speaker.name}")
    return [
        Recording(row, synthesise(row.text, speaker, language), speaker.name) for row in speaking
    ]


def keep_apart(test: Sequence[Recording], dev: Sequence[Recording]) -> list[Recording]:
    """Take the test recordings out of dev, or a tuned figure would pass for a test figure."""
    tuned_on, tested = list(map(_identify, dev)), list(map(_identify, test))
    check_apart(tuned_on, tested)
    held_out = HeldOut(tested)
    own = [each for each, key in zip(dev, tuned_on, strict=True) if key not in held_out]
    if not own:
        raise CorpusError(
            "every dev recording is in the test set too; give --dev other recordings, "
            "or leave it out"
        )
    if shared := len(dev) - len(own):
        logger.warning("%d dev recordings are in the test set too, and are not tuned on", shared)
    return own


def _identify(recording: Recording) -> str:
    """Identify a recording by its content, so that a copy under another name is the same."""
    said, sound, *_ = recording
    if isinstance(sound, bytes):  # read aloud here
        return said.text
    if isinstance(sound, Heard):
        return fingerprint(said.text, sound.nbest)
    try:
        with sound.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:  # recognising it says what is wrong
        return str(sound)


def _tune_weights(
    listener: Listener, dev: Sequence[Recording], heard: Sequence[Heard]
) -> LmWeights:
    """Find the weights that make the fewest errors on dev. On a tie, the listener's own stay."""
    usual = listener.weights_for(dev[0])
    if not listener.transcriber.arpa:
        return usual
    pairs = product(_LANGUAGE_WEIGHTS, _NATS_PER_WORD)
    grid = [LmWeights(round(float(a), 4), round(float(a * b), 4)) for a, b in pairs]
    choices = [*grid, usual, LmWeights()]
    errors = np.zeros(len(choices))
    for recording, own in zip(dev, heard, strict=True):
        if own.nbest:
            parses = listener.parse([Transcript(each, own.nbest) for each in own.nbest])
            counts = np.array([_count_errors(recording, parse) for parse in parses])
            errors += counts[listener.transcriber.guide.choose_best(own.nbest, choices)]
    # On a small dev set, the middle of a good region is safer than its one best point.
    region = errors[: len(grid)].reshape(len(_LANGUAGE_WEIGHTS), -1)
    middle = int(uniform_filter(region, 3, mode="nearest").argmin())
    return choices[min((-2, -1, middle), key=errors.__getitem__)]


def _count_errors(recording: Recording, parse: Utterance) -> int:
    """Count wrong meanings, and wrong words too: dev has too few slots to set weights alone."""
    said, heard = spoken_words(recording.reference.text), spoken_words(parse.text)
    wrong_words = count_edits(said, heard).errors if said else 0
    return sum(compare_meaning(recording.reference, parse)) + wrong_words
