"""From audio to meaning: a recognizer, a language model and a concept model, working together.

A `Transcriber` gives each recording's n-best list, and a `Listener` chooses from it and parses.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from msgspec.structs import replace

from slu_port.core.cache import SPEECH, code_fingerprint, fingerprint
from slu_port.core.errors import CorpusError, SettingsError
from slu_port.core.files import StrPath, read_bytes
from slu_port.core.parser import Parser
from slu_port.core.utterance import Utterance
from slu_port.core.written import RESULTS_NAME
from slu_port.lang.tokens import Spelling
from slu_port.speech.audio import Audio, AudioError, Samples, read_audio
from slu_port.speech.hypotheses import (
    Heard,
    Hypothesis,
    Recognizer,
    Transcript,
    UnfinishedError,
    make_printable,
)
from slu_port.speech.manifest import Recording
from slu_port.speech.results import LmWeights, SpeechResult

if TYPE_CHECKING:
    from slu_port.speech.guide import Guide

LM_NAME = "lm.arpa"
OWN_LISTS = "n-best lists"
"""Stands for the recognizer's name where the user's own recognizer did the hearing."""


@dataclass(frozen=True)
class Transcriber:
    """A recognizer with its language model. Each is opened only once it is needed."""

    spec: str | Recognizer
    language: str
    arpa: Path | None = None
    remember: bool = False
    """Whether n-best lists are kept in the cache, for sets that are measured again."""

    def __post_init__(self) -> None:
        if isinstance(self.spec, str) and not (
            self.spec.partition(":")[0] == "whisper"
            or self.spec in ("pocketsphinx", "pocketsphinx:stock")
        ):
            raise SettingsError(
                f"{self.spec!r} is not a recognizer; use whisper, whisper:MODEL, pocketsphinx or "
                "pocketsphinx:stock"
            )

    @property
    def name(self) -> str:
        """The recognizer's name, with its model's."""
        return self._recognizer.name

    @cached_property
    def guide(self) -> "Guide":
        """The language model. It needs SciPy, which a server that hears no audio can do without."""
        from slu_port.speech.guide import Guide

        return Guide.open(self.arpa, self.language)

    def hear(
        self, audio: Audio, name: str, change: Callable[[Samples], Samples] | None = None
    ) -> Heard:
        """Give what was heard, or why nothing was. Messages call the recording `name`."""
        try:
            samples = read_audio(audio, name)
        except AudioError as error:
            return Heard((), error.fault, make_printable(str(error)))
        try:
            return Heard.of(self._recognise(change(samples) if change else samples), name)
        except UnfinishedError:
            problem = "more than the recognizer can write down at once; cut it into shorter parts"
            return Heard((), "too-long", make_printable(f"{name}: {problem}"))

    def _recognise(self, samples: Samples) -> list[Hypothesis]:
        if not self.remember:
            return self._recognizer.hear(samples)
        key = fingerprint(self._version, samples.tobytes())
        kept = SPEECH.value(key, lambda: msgspec.json.encode(self._recognizer.hear(samples)))
        return msgspec.json.decode(kept, type=list[Hypothesis])

    @cached_property
    def _version(self) -> str:
        arpa = self.arpa and read_bytes(self.arpa)
        return fingerprint(code_fingerprint(), self._recognizer.version, arpa)

    @cached_property
    def _recognizer(self) -> Recognizer:
        if not isinstance(self.spec, str):
            return self.spec
        kind, _, model = self.spec.partition(":")
        if kind == "whisper":
            from slu_port.speech.whisper import DEFAULT_MODEL, Whisper

            return Whisper(model or DEFAULT_MODEL, self.language, self.guide)
        from slu_port.speech.sphinx import Sphinx

        return Sphinx(self.language, None if model else self.arpa)


class Understood(NamedTuple):
    """One recording's transcript with its intent and spans; empty if `heard` has a fault."""

    utterance: Utterance
    heard: Heard

    def to_json(self) -> str:
        """Write the line that `parse` would, with `fault` and `error` where there was one."""
        fields = {**msgspec.to_builtins(self.utterance), "spans": self.utterance.spans}
        if self.heard.fault:
            fields |= {"fault": self.heard.fault, "error": self.heard.message}
        return msgspec.json.encode(fields).decode()


@dataclass(frozen=True)
class Listener:
    """Hears and parses recordings. Several threads may use one; they take turns to recognise."""

    parser: Parser
    transcriber: Transcriber
    tuned: Mapping[str, LmWeights] = field(default_factory=dict)
    """The weights that dev chose, by the recognizer's name."""
    _turn: threading.Lock = field(default_factory=threading.Lock, init=False, repr=False)

    def understand(self, audio: bytes, name: str = "recording") -> Understood:
        """Hear and parse one recording, given as its file's content."""
        return next(self.listen([Recording(Utterance(id=name, text=""), audio)]))

    def listen(self, recordings: Iterable[Recording]) -> Iterator[Understood]:
        """Hear and parse each recording, in order and with its id. A bad file stops nothing."""
        for recording in recordings:
            with self._turn:
                heard = self.hear(recording)
                weights = self.weights_for(recording) if heard.nbest else LmWeights()
                transcript = self.choose(heard, weights)
            (parsed,) = self.parse([transcript])
            yield Understood(replace(parsed, id=recording.reference.id), heard)

    def hear(
        self, recording: Recording, change: Callable[[Samples], Samples] | None = None
    ) -> Heard:
        """Give the recording's n-best list, or why it has none."""
        if isinstance(sound := recording.sound, Heard):
            return sound
        name = str(sound if isinstance(sound, Path) else recording.reference.id or "a recording")
        return self.transcriber.hear(sound, name, change)

    def choose(self, heard: Heard, weights: LmWeights) -> Transcript:
        """Choose the best transcript once the language model's score is added."""
        if not (heard.nbest and weights.language):
            return heard.transcript()
        return heard.transcript(*self.transcriber.guide.choose_best(heard.nbest, [weights]))

    def parse(self, transcripts: Sequence[Transcript]) -> list[Utterance]:
        """Parse and mend transcripts. Where nothing was heard, no intent is made up."""
        parsed = iter(self.parser.parse([each.text for each in transcripts if each.text]))
        return [
            self.mend(each, next(parsed)) if each.text else Utterance(text="")
            for each in transcripts
        ]

    def mend(self, transcript: Transcript, parse: Utterance) -> Utterance:
        """Give values to the spans of a parse whose words the recognizer misspelt."""
        spelling = Spelling.of(self.parser.language)
        return transcript.mend(parse, lambda word: self.transcriber.guide.knows(word), spelling)

    def name_for(self, recording: Recording) -> str:
        """Which recognizer hears a recording. Each has weights of its own."""
        return OWN_LISTS if isinstance(recording.sound, Heard) else self.transcriber.name

    def weights_for(self, recording: Recording) -> LmWeights:
        """The weights that were tuned for a recording's recognizer, or else the default ones.

        Only Whisper's scores are on a known scale, so others are not overruled until tuned.
        """
        name = self.name_for(recording)
        if self.transcriber.arpa and name in self.tuned:
            return self.tuned[name]
        return self.transcriber.guide.weights if name.startswith("whisper") else LmWeights()


def open_listener(
    parser: Parser,
    folder: StrPath,
    *,
    recognizer: str | Recognizer = "whisper",
    lm: StrPath | None = None,
) -> Listener:
    """Make a listener for the model of `folder`, with its language model and tuned weights."""
    transcriber = Transcriber(recognizer, parser.language, find_language_model(folder, lm))
    port = find_port(folder)
    return Listener(parser, transcriber, _read_tuned_weights(port) if port else {})


def find_language_model(folder: StrPath, lm: StrPath | None = None) -> Path | None:
    """Find the ARPA file: `lm`, the model's own, or its port's, where release 0.2.0 kept it."""
    if lm and not Path(lm).is_file():
        raise CorpusError(f"{lm}: no such file; check the path of the language model")
    folders = filter(None, (find_model(folder), find_port(folder)))
    places = (each / name for each in folders for name in (LM_NAME, f"{LM_NAME}.gz"))
    return Path(lm) if lm else next(filter(Path.is_file, places), None)


def find_port(path: StrPath) -> Path | None:
    """Find the port that a path names, as the folder itself or as its `model`."""
    folder = Path(path).parent if Path(path).name == "model" else Path(path)
    return folder if (folder / RESULTS_NAME).is_file() else None


def find_model(path: StrPath) -> Path:
    """Find the saved model that a path names, as the folder itself or as its port."""
    return port / "model" if (port := find_port(path)) else Path(path)


class _Measured(msgspec.Struct):
    speech: tuple[SpeechResult, ...] = ()


def _read_tuned_weights(port: Path) -> dict[str, LmWeights]:
    try:
        measured = msgspec.json.decode(read_bytes(port / RESULTS_NAME), type=_Measured)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise CorpusError(f"{port / RESULTS_NAME}: damaged ({error}); port again") from None
    return {each.recognizer: each.weights for each in measured.speech if each.dev_utterances}
