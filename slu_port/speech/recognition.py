"""From files to n-best lists. One bad file never stops a batch."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from slu_port.core.errors import SettingsError
from slu_port.core.files import StrPath
from slu_port.speech.audio import AudioError, read_audio
from slu_port.speech.protocol import Heard, Recognizer
from slu_port.speech.sphinx import Sphinx
from slu_port.speech.whisper import DEFAULT_MODEL, Whisper


def open_recognizer(spec: str, language: str, arpa: StrPath | None = None) -> Recognizer:
    """`whisper`, `whisper:MODEL`, `pocketsphinx` (with `arpa`) or `pocketsphinx:stock`."""
    kind, _, model = spec.partition(":")
    if kind == "whisper":
        return Whisper(model or DEFAULT_MODEL, language)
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
            yield Heard((), error.fault, str(error))
