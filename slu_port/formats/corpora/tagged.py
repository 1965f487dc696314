"""Words with one tag each, in any of the usual schemes, to utterances and back."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from slu_port.core.bio import OUTSIDE, Token, to_spans, to_tags
from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import is_unspaced

_PREFIXED = re.compile(r"(?P<mark>[BIESLU])[-_](?P<label>.+)", re.IGNORECASE)
_SUFFIXED = re.compile(r"(?P<label>.+)-(?P<mark>[BIESLU])")
_BARE = re.compile(r"(?P<mark>)(?P<label>.+)")
_PHRASE = re.compile(r"[BI]-(NP|VP|PP|ADVP|ADJP|SBAR|PRT|CONJP|INTJ|LST|UCP|NC|VC|PC)")
_UNLABELLED = frozenset({OUTSIDE, "o", "0", "_"})
_STARTING, _ENDING = ("B", "S", "U"), ("E", "L", "S", "U")


def looks_like_tag(cell: str) -> bool:
    """Whether this is `O`, or a label with a scheme's mark."""
    is_prefixed = cell[:1].isupper() and _PREFIXED.fullmatch(cell)  # unlike `e-mail`
    return cell == OUTSIDE or bool(is_prefixed or _SUFFIXED.fullmatch(cell))


def is_syntax(tags: Iterable[str]) -> bool:
    """Whether these are a chunker's phrases, which CoNLL-2003 has beside its entities."""
    return all(tag in _UNLABELLED or _PHRASE.fullmatch(tag) for tag in tags)


@dataclass(frozen=True)
class TagScheme:
    """How one file writes its tags: `B-city`, `city-B`, or just `city`."""

    pattern: re.Pattern[str]
    unlabelled: frozenset[str]

    @classmethod
    def of(cls, tags: Iterable[str], null_label: str | None) -> "TagScheme":
        """The scheme of most of these tags. Labels are opaque, so one tag alone cannot tell."""
        unlabelled = _UNLABELLED | {null_label or OUTSIDE}
        names = set(tags) - unlabelled
        marked = {p: sum(bool(p.fullmatch(tag)) for tag in names) for p in (_PREFIXED, _SUFFIXED)}
        best = max(marked, key=marked.__getitem__)
        return cls(best if 2 * marked[best] >= len(names) else _BARE, unlabelled)

    def make_utterance(
        self, words: Sequence[str], tags: Sequence[str], place: str, text: str | None = None
    ) -> Utterance:
        """The words joined by spaces, or as `text` spaces them if it has the same words."""
        if len(words) != len(tags):
            raise CorpusError(
                f"{place}: {len(words)} words but {len(tags)} tags; give each word one tag"
            )
        bio = self._to_bio(tags, place)
        if "" in words or list(map(str.strip, words)) != words:
            words, bio = _drop_space_tokens(words, bio)
        if text is None or not (tokens := _locate_words(words, text)):
            text = " ".join(words)
            tokens = _locate_words(words, text)
        return Utterance(text=text, spans=to_spans(tokens, bio))

    def _to_bio(self, tags: Sequence[str], place: str) -> list[str]:
        bio, mark = [], ""
        for tag in tags:
            if tag in self.unlabelled:
                bio.append(OUTSIDE)
                continue
            if not (match := self.pattern.fullmatch(tag)):
                raise CorpusError(
                    f"{place}: {tag!r} is not a tag like the others; write O, B-label or "
                    "I-label, or name it with --null-label if it means unlabelled"
                )
            previous, mark = mark, match["mark"].upper()
            starts = mark in _STARTING or previous in _ENDING
            bio.append(f"{'B' if starts else 'I'}-{match['label']}")
        return bio


def tag_words(utterance: Utterance) -> tuple[list[str], list[str]]:
    """BIO tags for the text cut at spaces and span edges, and by character in unspaced scripts."""
    text = utterance.text
    cuts = {edge for span in utterance.spans for edge in (span.start, span.end)}
    cuts |= {i for i, letter in enumerate(text) if letter.isalpha() and is_unspaced(letter)}
    tokens = [
        Token(start + word.start(), start + word.end(), word[0])
        for start, end in pairwise(sorted({0, len(text), *cuts}))
        for word in re.finditer(r"\S+", text[start:end])
    ]
    return [token.word for token in tokens], to_tags(tokens, utterance.spans)


def _drop_space_tokens(words: Sequence[str], bio: Sequence[str]) -> tuple[list[str], list[str]]:
    """Drop tokens of white space. A concept that starts on one then starts after it."""
    kept, tags, after_gap = [], [], False
    for word, tag in zip(words, bio, strict=True):
        if word.strip():
            kept.append(word.strip())
            tags.append(f"B{tag[1:]}" if after_gap and tag != OUTSIDE else tag)
        after_gap = not word.strip() and (after_gap or tag.startswith("B-"))
    return kept, tags


def _locate_words(words: Sequence[str], text: str) -> list[Token]:
    """The words' offsets, or nothing unless the text is these words and white space."""
    tokens, end = [], 0
    for word in words:
        start = text.find(word, end)
        if start < 0 or text[end:start].strip():
            return []
        end = start + len(word)
        tokens.append(Token(start, end, word))
    return [] if text[end:].strip() else tokens
