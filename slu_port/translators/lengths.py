"""Texts that are longer than a back end takes."""

from collections.abc import Callable, Sequence

import regex

_SENTENCE_END = regex.compile(r"(?<=[.!?…।]\s+)(?=\S)|(?<=[。！？])")
_WORD_START = regex.compile(r"(?<=\s)(?=\S)")


def translate_in_parts(
    texts: Sequence[str],
    limit_bytes: int,
    translate: Callable[[list[str]], Sequence[str | None]],
) -> list[str | None]:
    """Long texts go in parts and are joined again; None if a part fails or cannot be cut."""
    parts = [_parts(text, limit_bytes) for text in texts]
    wanted = list(dict.fromkeys(part for own in parts for part in own))
    found = dict(zip(wanted, translate(wanted) if wanted else [], strict=True))
    answers = [[found[part] or "" for part in own] for own in parts]
    return [" ".join(own) if own and all(own) else None for own in answers]


def _parts(text: str, limit_bytes: int) -> list[str]:
    """As few parts as fit, cut between sentences, or else between words."""
    parts = [""]
    for sentence in _SENTENCE_END.split(text):
        fits = len(sentence.encode()) <= limit_bytes
        for unit in [sentence] if fits else _WORD_START.split(sentence):
            if len(unit.encode()) > limit_bytes:
                return []
            if len((parts[-1] + unit).encode()) > limit_bytes:
                parts.append("")
            parts[-1] += unit
    return [part.strip() for part in parts if part.strip()]
