"""Restoring the capitals without which Apertium does not know `i`, `monday` or `john`."""

from collections.abc import Sequence

import regex

from slu_port.translators.apertium.pipeline import run_stage
from slu_port.translators.apertium.programs import Command
from slu_port.translators.protocol import Marked

_WORD = regex.compile(r"\p{L}+")


def restore_capitals(sentences: Sequence[Marked], analyser: Command) -> list[Marked]:
    """In lower-case sentences, write each unknown word in a form that the analyser knows."""
    words = set(_WORD.findall(" ".join(text for text, _ in sentences if text.islower())))
    spellings = _known_spellings(sorted(words), analyser) if words else {}

    def respelt(text: str) -> str:
        return _WORD.sub(lambda word: spellings.get(word[0], word[0]), text, concurrent=False)

    return [Marked(respelt(text) if text.islower() else text, marks) for text, marks in sentences]


def _known_spellings(words: Sequence[str], analyser: Command) -> dict[str, str]:
    forms = [(word, word.capitalize(), word.upper()) for word in words]
    analyses = iter(run_stage(analyser, [f"{f} ".encode() for three in forms for f in three]))
    spellings = {}
    for three in forms:
        known = [form for form in three if b"/*" not in next(analyses)]
        if known and len(known[0]) == len(three[0]):
            spellings[three[0]] = known[0]
    return spellings
