"""Mending the stream between stages, where a word is a unit such as `^am/be<vbser>$`."""

import regex

_BOUND_BLANKS = r"(?:\[\[[^\]]*\]\])*"
_NUMBER_AND_SUFFIX = regex.compile(
    rf"(\^\d[\d.,:]*/[^$]*\${_BOUND_BLANKS})\^(\p{{L}}{{1,3}})/[^$]*\$"
)
_HYPHENATED = regex.compile(r"\w-\w")
# Parts of a compound and enclitic pronouns touch their neighbour on purpose.
_TOUCHING_WORDS = regex.compile(
    rf"(?<!\\)\^(?![^$]*<cmp)\*?\p{{L}}[^$]*\$(?={_BOUND_BLANKS}\^(?![^$]*<enc>)\*?\w)"
)


def keep_suffixes(analysis: bytes) -> bytes:
    """A few letters that touch a number become an unknown word, so `10am` is not `10soy`.

    What the analyser knows in one piece, such as `3rd`, is still translated.
    """
    units = analysis.decode(errors="replace")
    return _NUMBER_AND_SUFFIX.sub(r"\1^\2/*\2$", units, concurrent=False).encode()


def part_words(source: str, transferred: bytes) -> bytes:
    """A rule that consumes a hyphen has no blank to reuse, and would write `hotelde3`."""
    if not _HYPHENATED.search(source, concurrent=False):
        return transferred
    return _TOUCHING_WORDS.sub(r"\g<0> ", transferred.decode(errors="replace")).encode()
