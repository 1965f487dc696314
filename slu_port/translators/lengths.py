"""Texts that are longer than a back end takes."""

from collections.abc import Callable, Sequence

import regex

_SHORT_FORMS = r"\p{L}|\d{1,2}|mrs?|ms|mme|dra?|prof|sra?|st|vs|etc|nr|bzw|ca|approx|ej"
_SENTENCE_END = regex.compile(
    rf"(?<=(?:[!?।]|(?<!\b(?:{_SHORT_FORMS}))(?<!\bno(?=\. *\d))[.…])[\"'”»)]?\s+)(?=[^\s»])"
    r"|(?<=[。！？])(?![」』”）。！？])",
    regex.IGNORECASE,
)
_GAP_AFTER_WIDE_STOP = regex.compile(r"(?<=[。！？]) ")
_WORD_START = regex.compile(r"(?<=\s)(?=\S)")


def translate_in_parts(
    texts: Sequence[str],
    limit_bytes: int,
    translate: Callable[[list[str]], Sequence[str | None]],
    *,
    by_sentence: bool = False,
) -> list[str | None]:
    """Long texts go in parts and are joined again; None if a part fails or cannot be cut."""
    parts = [_parts(text, limit_bytes, by_sentence) for text in texts]
    wanted = list(dict.fromkeys(part for own in parts for part in own))
    found = dict(zip(wanted, translate(wanted) if wanted else [], strict=True))
    answers = [[found[part] or "" for part in own] for own in parts]
    return [
        _GAP_AFTER_WIDE_STOP.sub("", " ".join(own)) if own and all(own) else None for own in answers
    ]


def _parts(text: str, limit_bytes: int, by_sentence: bool) -> list[str]:
    """Each sentence, or as few parts as fit, cut between sentences, or else between words."""
    parts = [""]
    for sentence in _SENTENCE_END.split(text):
        parts += [""] * by_sentence
        fits = len(sentence.encode()) <= limit_bytes
        for unit in [sentence] if fits else _WORD_START.split(sentence):
            if len(unit.encode()) > limit_bytes:
                return []
            if len((parts[-1] + unit).encode()) > limit_bytes:
                parts.append("")
            parts[-1] += unit
    return [part.strip() for part in parts if part.strip()]
