"""Asking a translator for many texts at once."""

from collections.abc import Collection, Iterable

from slu_port.core.utterance import Utterance
from slu_port.translators.checks import has_letters
from slu_port.translators.file import MissingEntriesError
from slu_port.translators.protocol import Translator


def translate_all(translator: Translator, texts: Iterable[str]) -> dict[str, str]:
    """The usable translations, by text."""
    asked = list(dict.fromkeys(texts))
    replies = zip(asked, translator.translate(asked) if asked else (), strict=True)
    return {text: reply.strip() for text, reply in replies if reply and reply.strip()}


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
