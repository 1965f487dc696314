"""The two interfaces of translation: callers use a `Translator`, and a back end is an `Engine`.

An engine serves one language pair, as an Apertium mode or DeepL does. A new kind of translator is
a subclass of `Engine`, and a line in `registry.KINDS`. The cache, the checks, pivots and the shield
are written once, around it.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Literal, NamedTuple, Protocol

import msgspec
import regex

from slu_port.lang.punctuation import join_sentences, split_sentences
from slu_port.translators.marks import Marked, from_text

Answers = list[Marked | None]
Formality = Literal["formal", "informal"]
TranslateTexts = Callable[[list[str]], Sequence[str | None]]
UNKNOWN = -1
"""The number of the marks on words that a hop did not know, which the next must only copy."""
_WORD_START = regex.compile(r"(?<=\s)(?=\S)")


class Translator(Protocol):
    """Translates batches of texts for one language pair."""

    @property
    def name(self) -> str:
        """Its SPEC, free of keys: the name that results and messages show."""
        ...

    @property
    def version(self) -> str:
        """Changes whenever its translations may, so that the cache is never stale."""
        ...

    @property
    def online(self) -> bool:
        """Whether text leaves this process for a server."""
        ...

    @property
    def is_table(self) -> bool:
        """Whether it only looks up what a person translated beforehand, as `file:` does."""
        ...

    def translate(self, texts: Sequence[str]) -> Sequence[str | None]:
        """One translation for each text, or None where there is no usable one."""
        ...


class Grade(IntEnum):
    """The kinds of translator, from the one whose text reads best to the one whose reads worst."""

    TABLE = 0
    SERVICE = 1
    NEURAL = 2
    """A small model, as those are that run on this machine."""
    RULES = 3
    """It goes word by word, so that a departure from the source is no idiom."""
    CHAIN = 4
    """Several rule-based ones in a row, each of which adds its own errors."""


class Context(NamedTuple):
    """Where a response stands in its assistant."""

    name: str = ""
    buttons: tuple[str, ...] = ()
    """The buttons under this message or, for a button, all those of its message."""
    button_of: str | None = None
    """For a button, the message above it."""
    max_chars: int | None = None


class ResponseBrief(NamedTuple):
    """How to word what an assistant says. Contexts and approved wordings are by source text."""

    formality: Formality | None = None
    style: str = ""
    contexts: Mapping[str, Context] = {}
    approved: Mapping[str, str] = {}


class Brief(NamedTuple):
    """What an engine may be told besides the texts: terms' translations, and intents by text."""

    glossary: Mapping[str, str] = {}
    intents: Mapping[str, str] = {}
    responses: ResponseBrief | None = None
    """Set if the texts are responses, which people will read."""


class Offer(msgspec.Struct, frozen=True):
    """A translator for a pair. `needs` is what it lacks, and None if it is ready."""

    spec: str
    licence: str
    needs: str | None = None
    online: bool = False
    default: bool = False

    @property
    def status(self) -> str:
        """Whether it is ready, in words."""
        return (f"needs {self.needs}" if self.needs else "ready") + ", default" * self.default


class Engine(ABC):
    """Translates batches of distinct sentences. Plain text is a sentence without marks.

    It is made from its SPEC's argument, the source language and the target language.
    """

    name: str
    version: str
    online = False
    keeps_marks = False
    adds_style = False
    """Whether it writes capitals and punctuation that a transcript lacks, to be taken out."""
    is_table = False
    """Whether it only looks up texts that were translated beforehand."""
    grade = Grade.SERVICE
    is_slow = False
    """Whether a large corpus would take it hours, so that a port gives it a sample."""
    heeds: tuple[str, ...] = ()
    """Which of a `ResponseBrief`'s `formality` and `style` it follows."""
    keeps_layout = False
    """Whether it takes a text of several lines whole, and gives back those lines."""
    needs_stand_ins = False
    """Whether it translates every word that it knows, so that no literal is worth sending."""
    marks_unknown = False
    """Whether it writes `UNKNOWN` marks, and heeds them."""
    cacheable = True
    workers = 1
    """How many batches may run at once."""
    batch_size = 1_000
    """Each finished batch is cached, so this is also the most that a failure loses."""
    batch_characters = sys.maxsize
    name_words = 3
    """Output that equals its input is taken for a name or a title up to this many words."""

    @classmethod
    def list_offers(cls, source: str, target: str) -> Iterable[Offer]:
        """The translators of this kind for a pair, best first. This must contact nothing."""
        return ()

    def with_brief(self, brief: Brief) -> "Engine":
        """This engine, or a copy that knows the brief if it has a use for one."""
        return self

    def describe(self, sentence: Marked) -> str:
        """What it is told of this one sentence that the cache must tell apart, if anything."""
        return ""

    def list_entries(self, text: str) -> Sequence[str]:
        """All that a table holds for a text, in order. `translate` gives the first."""
        return ()

    def count_characters(self, sentence: Marked) -> int:
        """The characters that a sentence takes up in a batch."""
        return len(sentence.text)

    def make_batches(self, sentences: Sequence[Marked]) -> list[Sequence[Marked]]:
        """All that the cache lacks, cut into the batches that `translate` is given."""
        batches: list[list[Marked]] = []
        characters = 0
        for sentence in sentences:
            characters += self.count_characters(sentence)
            full = characters > self.batch_characters
            if not batches or full or len(batches[-1]) == self.batch_size:
                batches.append([])
                characters = self.count_characters(sentence)
            batches[-1].append(sentence)
        return list(batches)

    @abstractmethod
    def translate(self, batch: Sequence[Marked]) -> Answers:
        """One answer for each sentence; None where there is none."""


def translate_all(translator: Translator, texts: Iterable[str]) -> dict[str, str]:
    """Get the usable translations, by text. Call it seldom: Apertium loads its pair each time."""
    asked = list(dict.fromkeys(texts))
    return keep_usable_replies(asked, translator.translate(asked) if asked else ())


def keep_usable_replies(texts: Sequence[str], replies: Iterable[str | None]) -> dict[str, str]:
    """Give the replies that are not blank, by their text."""
    pairs = zip(texts, replies, strict=True)
    return {text: reply.strip() for text, reply in pairs if reply and reply.strip()}


def drop_unknown_marks(sentence: Marked) -> Marked:
    """The sentence with only the marks of its spans."""
    return Marked(sentence.text, tuple(mark for mark in sentence.marks if mark.number != UNKNOWN))


def translate_plain_apart(
    batch: Sequence[Marked], plain: TranslateTexts, marked: Callable[[list[Marked]], Answers]
) -> Answers:
    """Give the sentences without marks to `plain` as text, and the others to `marked`."""
    answers: dict[Marked, Marked | None] = {}
    if some := [sentence for sentence in batch if not sentence.marks]:
        answers.update(zip(some, map(from_text, plain([text for text, _ in some])), strict=True))
    if some := [sentence for sentence in batch if sentence.marks]:
        answers.update(zip(some, marked(some), strict=True))
    return [answers[sentence] for sentence in batch]


def translate_in_parts(
    batch: Sequence[Marked],
    language: str,
    limit_bytes: int,
    translate: TranslateTexts,
    *,
    by_sentence: bool = False,
) -> Answers:
    """Translate long texts in parts, and join those again.

    A text gets None if one of its parts fails, or if a single word is over the limit.
    """
    parts = [_pack(split_sentences(text, language), limit_bytes, by_sentence) for text, _ in batch]
    wanted = list(dict.fromkeys(part for own in parts for part in own))
    found = dict(zip(wanted, translate(wanted) if wanted else [], strict=True))
    answers = [[found[part] or "" for part in own] for own in parts]
    return [from_text(join_sentences(own)) if all(own) else None for own in answers]


def _pack(sentences: Iterable[str], limit_bytes: int, by_sentence: bool) -> list[str]:
    """Each sentence, or as few parts as fit, cut between sentences, or else between words."""
    parts = [""]
    for sentence in sentences:
        parts += [""] * by_sentence
        fits = len(sentence.encode()) <= limit_bytes
        for unit in [sentence] if fits else _WORD_START.split(sentence):
            if len(unit.encode()) > limit_bytes:
                return []
            if len((parts[-1] + unit).encode()) > limit_bytes:
                parts.append("")
            parts[-1] += unit
    return [part.strip() for part in parts if part.strip()]
