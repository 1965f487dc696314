"""Audio in, through the speech extra."""

from collections.abc import Sequence

from msgspec.structs import replace

from slu_port.core.files import StrPath
from slu_port.core.progress import track
from slu_port.phrasebook.book import Phrasebook, Translation
from slu_port.phrasebook.parsing import DependencyParser
from slu_port.speech.hypotheses import Heard, Transcript, make_printable
from slu_port.speech.listener import Transcriber
from slu_port.speech.voices import open_voice, synthesise
from slu_port.translators.protocol import Translator


def translate_audio(
    book: Phrasebook,
    paths: Sequence[StrPath],
    recognizer: str,
    parser: DependencyParser,
    fallback: Translator | None = None,
) -> list[Translation]:
    """A result for each file, with its path as the id. A silent or damaged file is declined."""
    transcriber = Transcriber(recognizer, book.contents.source)
    heard = [transcriber.hear(path, str(path)) for path in paths]
    results = (
        book.for_speech(each.sure_words()).translate([each.text], parser, fallback)[0]
        for each in map(_transcript, heard)
    )
    return [
        replace(result, id=make_printable(str(path)), declined=each.message or result.declined)
        for result, path, each in zip(results, paths, heard, strict=True)
    ]


def speak_and_recognise(
    texts: Sequence[str], language: str, recognizer: str, voice: str | None = None
) -> list[Transcript]:
    """What the recognizer hears when a synthetic voice says each text."""
    transcriber = Transcriber(recognizer, language, remember=True)
    speaker, speaking = open_voice(voice, language), track(texts, "Speaking and recognising")
    return [_transcript(transcriber.hear(synthesise(text, speaker), text)) for text in speaking]


def _transcript(heard: Heard) -> Transcript:
    """The likeliest only: among the others, one that fits an example may hold another number."""
    return heard.transcript()
