"""From files to n-best lists. One bad file never stops a batch."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from slu_port.core.cache import cache_folder, fingerprint
from slu_port.core.errors import SettingsError
from slu_port.core.files import StrPath, write_file
from slu_port.speech.audio import AudioError, Samples, read_audio
from slu_port.speech.protocol import Heard, Hypothesis, Recognizer, encodable
from slu_port.speech.sphinx import Sphinx
from slu_port.speech.whisper import DEFAULT_MODEL, Whisper


def open_recognizer(
    spec: str, language: str, arpa: StrPath | None = None, *, digits: bool = True
) -> Recognizer:
    """`whisper`, `whisper:MODEL`, `pocketsphinx`, which decodes with `arpa`, or its `:stock`."""
    kind, _, model = spec.partition(":")
    if kind == "whisper":
        return Whisper(model or DEFAULT_MODEL, language, digits=digits)
    if kind == "pocketsphinx" and model in ("", "stock"):
        return Sphinx(language, Path(arpa) if arpa and not model else None)
    raise SettingsError(
        f"{spec!r} is not a recognizer; use whisper, whisper:MODEL, pocketsphinx or "
        "pocketsphinx:stock"
    )


def recognise(paths: Iterable[StrPath], recognizer: Recognizer) -> Iterator[Heard]:
    """What was heard in each file, in order, or why nothing was."""
    for path in paths:
        try:
            yield Heard.of(recognizer.hear(read_audio(path)), str(path))
        except AudioError as error:
            yield Heard((), error.fault, encodable(str(error)))


class Remembering:
    """A recognizer whose lists are kept in the cache, for sets that are measured again."""

    def __init__(self, recognizer: Recognizer) -> None:
        self.name, self.version, self._recognizer = recognizer.name, recognizer.version, recognizer

    def hear(self, samples: Samples) -> list[Hypothesis]:
        """The kept list for this sound and version, or else a new one."""
        path = cache_folder() / "speech" / f"{fingerprint(self.version, samples.tobytes())}.json"
        with suppress(FileNotFoundError, ValueError, msgspec.DecodeError):
            return msgspec.json.decode(path.read_bytes(), type=list[Hypothesis])
        nbest = self._recognizer.hear(samples)
        write_file(path, msgspec.json.encode(nbest))
        return nbest
