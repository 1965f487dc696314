"""A recognizer, a language model and a concept model, working together."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec

from slu_port.core.extras import installed
from slu_port.core.parser import Parser
from slu_port.core.utterance import Utterance
from slu_port.speech.manifest import Recording
from slu_port.speech.protocol import Heard, Recognizer
from slu_port.speech.recognition import Remembering, open_recognizer, recognise
from slu_port.speech.rescoring import Rescorer
from slu_port.speech.results import Weights
from slu_port.speech.understanding import NBest, understand

logger = logging.getLogger(__name__)

OWN_LISTS = "n-best lists"
"""Stands for the recognizer's name where the user's own recognizer did the hearing."""

_BATCH_SIZE = 16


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
    """The recognizer `spec` is opened only once there is audio for it."""

    parser: Parser
    spec: str
    arpa: Path | None
    remember: bool = False
    """Whether n-best lists are kept in the cache."""

    @cached_property
    def rescorer(self) -> Rescorer | None:
        """The language model, if there is one and kenlm can query it."""
        if self.arpa and not installed("kenlm"):
            logger.warning("kenlm is not installed, so %s does not rescore n-best lists", self.arpa)
            return None
        return Rescorer(self.arpa) if self.arpa else None

    def name_for(self, recording: Recording) -> str:
        """Which recognizer hears a recording. Each has weights of its own."""
        return OWN_LISTS if isinstance(recording.sound, Heard) else self._recognizer.name

    def hear(self, recording: Recording) -> Heard:
        """The recording's n-best list."""
        if isinstance(recording.sound, Heard):
            return recording.sound
        return next(recognise([recording.sound], self._recognizer))

    def rescore(self, heard: Sequence[Heard], weights: Weights) -> list[NBest]:
        """Each list in the order that the language model gives it."""
        if not (weights.language and self.rescorer):
            return [each.nbest for each in heard]
        return [self.rescorer.rescore(each.nbest, weights) for each in heard]

    def listen(self, recordings: Iterable[Recording], weights: Weights) -> Iterator[Understood]:
        """A result for each recording, in order and with its id."""
        remaining = iter(recordings)
        while batch := list(islice(remaining, _BATCH_SIZE)):
            heard = list(map(self.hear, batch))
            parsed = understand(self.parser, self.rescore(heard, weights), weights.meaning)
            for recording, own, parse in zip(batch, heard, parsed, strict=True):
                yield Understood(msgspec.structs.replace(parse, id=recording.reference.id), own)

    @cached_property
    def _recognizer(self) -> Recognizer:
        # PocketSphinx has the language model's words already.
        rescorer = self.rescorer if self.spec.startswith("whisper") else None
        digits = rescorer is None or rescorer.writes_digits
        recognizer = open_recognizer(self.spec, self.parser.language, self.arpa, digits=digits)
        return Remembering(recognizer) if self.remember else recognizer
