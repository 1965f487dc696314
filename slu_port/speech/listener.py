"""A recognizer, a language model and a concept model, working together."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath, read_bytes
from slu_port.core.parser import Parser
from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import Spelling
from slu_port.speech.codec import Samples
from slu_port.speech.confidence import Transcript
from slu_port.speech.manifest import Recording
from slu_port.speech.protocol import Heard, Recognizer
from slu_port.speech.recognition import Transcriber
from slu_port.speech.results import SpeechResult, Weights

OWN_LISTS = "n-best lists"
"""Stands for the recognizer's name where the user's own recognizer did the hearing."""


class Understood(NamedTuple):
    """One recording's transcript with its intent and spans; empty if `heard` has a fault."""

    utterance: Utterance
    heard: Heard

    def to_json(self) -> str:
        """The line of `parse`, with `fault` and `error` where there was one."""
        fields = {**msgspec.to_builtins(self.utterance), "spans": self.utterance.spans}
        if self.heard.fault:
            fields |= {"fault": self.heard.fault, "error": self.heard.message}
        return msgspec.json.encode(fields).decode()


@dataclass(frozen=True)
class Listener:
    """Several threads may use one; they take turns to recognise."""

    parser: Parser
    transcriber: Transcriber
    tuned: Mapping[str, Weights] = field(default_factory=dict)
    """By the recognizer's name."""
    _turn: threading.Lock = field(default_factory=threading.Lock, init=False, repr=False)

    def understand(self, audio: bytes, name: str = "recording") -> Understood:
        """One recording, given as its file's content."""
        return next(self.listen([Recording(Utterance(id=name, text=""), audio)]))

    def listen(self, recordings: Iterable[Recording]) -> Iterator[Understood]:
        """A result for each recording, in order and with its id. A bad file stops nothing."""
        for recording in recordings:
            with self._turn:
                heard = self.hear(recording)
                weights = self.weights_for(recording) if heard.nbest else Weights()
                transcript = self.choose(heard, weights)
            (parsed,) = self.parse([transcript])
            yield Understood(replace(parsed, id=recording.reference.id), heard)

    def hear(
        self, recording: Recording, change: Callable[[Samples], Samples] | None = None
    ) -> Heard:
        """The recording's n-best list, or why it has none."""
        if isinstance(sound := recording.sound, Heard):
            return sound
        name = str(sound if isinstance(sound, Path) else recording.reference.id or "a recording")
        return self.transcriber.hear(sound, name, change)

    def choose(self, heard: Heard, weights: Weights) -> Transcript:
        """The best transcript once the language model is added; empty if there is none."""
        if not heard.nbest:
            return Transcript()
        (best,) = self.transcriber.guide.best(heard.nbest, [weights]) if weights.language else [0]
        return Transcript(heard.nbest[best], heard.nbest)

    def parse(self, transcripts: Sequence[Transcript]) -> list[Utterance]:
        """Where nothing was heard, no intent is made up."""
        parsed = iter(self.parser.parse([each.text for each in transcripts if each.text]))
        return [
            self.mend(each, next(parsed)) if each.text else Utterance(text="")
            for each in transcripts
        ]

    def mend(self, transcript: Transcript, parse: Utterance) -> Utterance:
        """A transcript's parse, with values for the words that the recognizer misspelt."""
        spelling = Spelling.of(self.parser.language)
        return transcript.mend(parse, lambda word: self.transcriber.guide.knows(word), spelling)

    def name_for(self, recording: Recording) -> str:
        """Which recognizer hears a recording. Each has weights of its own."""
        return OWN_LISTS if isinstance(recording.sound, Heard) else self.transcriber.name

    def weights_for(self, recording: Recording) -> Weights:
        """Only Whisper's scores are on a known scale, so others need tuning to be overruled."""
        name = self.name_for(recording)
        if self.transcriber.arpa and name in self.tuned:
            return self.tuned[name]
        return self.transcriber.guide.weights if name.startswith("whisper") else Weights()


def open_listener(
    parser: Parser,
    folder: StrPath,
    *,
    recognizer: str | Recognizer = "whisper",
    lm: StrPath | None = None,
) -> Listener:
    """`parser` is the model of `folder`, which brings its language model and any tuned weights."""
    transcriber = Transcriber(recognizer, parser.language, language_model_of(folder, lm))
    port = port_folder(folder)
    return Listener(parser, transcriber, _tuned_weights(port) if port else {})


def language_model_of(folder: StrPath, lm: StrPath | None = None) -> Path | None:
    """`lm`, or else the model's own, or else its port's: release 0.2.0 kept it only there."""
    if lm and not Path(lm).is_file():
        raise CorpusError(f"{lm}: no such file; check the path of the language model")
    folders = filter(None, (model_folder(folder), port_folder(folder)))
    places = (each / name for each in folders for name in ("lm.arpa", "lm.arpa.gz"))
    return Path(lm) if lm else next(filter(Path.is_file, places), None)


def port_folder(path: StrPath) -> Path | None:
    """The port that a path names, as the folder itself or as its `model`."""
    folder = Path(path).parent if Path(path).name == "model" else Path(path)
    return folder if (folder / "results.json").is_file() else None


def model_folder(path: StrPath) -> Path:
    """The saved model that a path names, as the folder itself or as its port."""
    return port / "model" if (port := port_folder(path)) else Path(path)


class _Measured(msgspec.Struct):
    speech: tuple[SpeechResult, ...] = ()


def _tuned_weights(port: Path) -> dict[str, Weights]:
    try:
        measured = msgspec.json.decode(read_bytes(port / "results.json"), type=_Measured)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise CorpusError(f"{port / 'results.json'}: damaged ({error}); port again") from None
    return {each.recognizer: each.weights for each in measured.speech if each.dev_utterances}
