"""From audio to n-best lists. One bad file never stops a batch."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from slu_port.core.cache import SPEECH, code_fingerprint, fingerprint
from slu_port.core.errors import SettingsError
from slu_port.core.files import read_bytes
from slu_port.speech.audio import Audio, AudioError, read_audio
from slu_port.speech.beam import UnfinishedError
from slu_port.speech.codec import Samples
from slu_port.speech.guide import Guide
from slu_port.speech.protocol import Heard, Hypothesis, Recognizer, encodable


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
        """The recognizer's, with its model."""
        return self._recognizer.name

    @cached_property
    def guide(self) -> Guide:
        """The language model."""
        return Guide.open(self.arpa, self.language)

    def hear(
        self, audio: Audio, name: str, change: Callable[[Samples], Samples] | None = None
    ) -> Heard:
        """What was heard, or why nothing was. Messages call the recording `name`."""
        try:
            samples = read_audio(audio, name)
        except AudioError as error:
            return Heard((), error.fault, encodable(str(error)))
        try:
            return Heard.of(self._recognised(change(samples) if change else samples), name)
        except UnfinishedError:
            problem = "more than the recognizer can write down at once; cut it into shorter parts"
            return Heard((), "too-long", encodable(f"{name}: {problem}"))

    def _recognised(self, samples: Samples) -> list[Hypothesis]:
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
