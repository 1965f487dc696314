"""Asking a translator for many texts at once, since Apertium loads its pair for each call."""

from collections.abc import Collection, Iterable, Sequence

from slu_port.core.utterance import Utterance
from slu_port.translators.checks import has_letters
from slu_port.translators.file import MissingEntriesError
from slu_port.translators.protocol import Marked, MarkingTranslator, Translator


def translate_all(translator: Translator, texts: Iterable[str]) -> dict[str, str]:
    """The usable translations, by text."""
    asked = list(dict.fromkeys(texts))
    return _usable(asked, translator.translate(asked) if asked else ())


def translate_with_marked(
    translator: MarkingTranslator, sentences: Sequence[Marked], texts: Iterable[str]
) -> tuple[Sequence[Marked | None], dict[str, str]]:
    """The replies to marked sentences, and `translate_all` of the texts, from one call."""
    asked = list(dict.fromkeys(texts))
    replies = translator.translate_marked([*sentences, *(Marked(text, ()) for text in asked)])
    plain = (reply.text if reply else None for reply in replies[len(sentences) :])
    return replies[: len(sentences)], _usable(asked, plain)


def translate_if_held(translator: Translator, texts: Iterable[str]) -> dict[str, str]:
    """As `translate_all`, for texts that only help: a file that lacks any of them gives none."""
    try:
        return translate_all(translator, texts)
    except MissingEntriesError:
        return {}


def translate_fragments(
    translator: Translator, texts: Collection[str], rows: Iterable[Utterance]
) -> dict[str, str]:
    """As `translate_all`, but a file that holds only the rows' sentences gives no fragments.

    A file with most of the fragments was meant to have them all, so its gaps are still an error.
    """
    try:
        return translate_all(translator, texts)
    except MissingEntriesError as error:
        sentences = {row.text.strip() for row in rows}
        if 2 * len(error.missing) <= len(set(filter(has_letters, texts)) - sentences):
            raise
        return {}


def _usable(texts: Sequence[str], replies: Iterable[str | None]) -> dict[str, str]:
    pairs = zip(texts, replies, strict=True)
    return {text: reply.strip() for text, reply in pairs if reply and reply.strip()}
