"""A trained character: it ranks its responses, and knows when a question is off topic."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import msgspec
from msgspec.json import decode, encode

from slu_port.core.files import StrPath
from slu_port.core.held_out import check_few_repeats, wording_key
from slu_port.core.manifest import Saved, nested, open_folder, save_folder, unnested
from slu_port.core.parser import unlabelled
from slu_port.core.utterance import Utterance, check_length
from slu_port.models.topic import Topic
from slu_port.qa.links import Links
from slu_port.qa.rankers import Ranker, load_ranker
from slu_port.qa.settings import CHARACTER, QaSettings

_BATCH_SIZE = 500


class Answer(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The best ranked response to a question, and what the character would say."""

    id: str | int | None = None
    question: str
    response: str
    response_id: str
    score: float | None
    """None when the ranker can make nothing of any word of the question."""
    off_topic: bool
    reply: str | None
    """The response or, off topic, the fallback."""


class Seen(msgspec.Struct, frozen=True):
    """The questions that shaped a character, besides its own links.

    It is never scored on them. Each is kept as its `wording_key`.
    """

    sources: tuple[str, ...] = ()
    """The questions that its links were translated from."""
    dev: tuple[str, ...] = ()
    test: tuple[str, ...] = ()
    """Like `dev`, these were kept from training. A machine's translation that hits one is fair."""

    @classmethod
    def of(
        cls, *, sources: Links | None = None, dev: Links | None = None, test: Links | None = None
    ) -> "Seen":
        """The record of these sets."""
        parts = (links.texts if links else () for links in (sources, dev, test))
        return cls(*(tuple(sorted(_make_keys(texts))) for texts in parts))

    def select_new(self, asked: Links, trained: Links) -> Links:
        """Select the questions that it neither learned nor was tuned on. Most must be such."""
        learned = _make_keys(trained.texts).union(self.sources)
        tuned = set(() if asked.is_dev else self.dev)
        keys = list(map(wording_key, asked.texts))
        check_few_repeats(
            [key in tuned for key in keys],
            "are in the dev set that tuned this character",
            "give other questions, or add --partition dev for the score on dev",
        )
        met = learned.difference(self.dev, self.test) | tuned
        check_few_repeats(
            [key in met for key in keys],
            "are questions that this character learned from",
            "give other questions, or use `slu-port qa cross-validate`",
        )
        pairs = zip(asked.questions, keys, strict=True)
        return asked.with_questions(question for question, key in pairs if key not in met)


def _make_keys(texts: Iterable[str]) -> set[str]:
    return set(map(wording_key, texts))


@dataclass(frozen=True, eq=False)
class Character:
    """A character, as `train_character` or `load` gives it. `settings` hold the tuned values."""

    language: str
    settings: QaSettings
    links: Links
    ranker: Ranker
    topic: Topic | None = None
    seen: Seen = field(default_factory=Seen)

    def ask(self, questions: Sequence[str | Utterance], *, keep: bool = False) -> list[Answer]:
        """One answer for each question. With `keep`, the encoder's reading of it is cached."""
        rows = unlabelled(questions)
        for number, row in enumerate(rows, 1):
            check_length(row.text, f"question {number}")
        answers: list[Answer] = []
        for start in range(0, len(rows), _BATCH_SIZE):
            batch = rows[start : start + _BATCH_SIZE]
            scores, signals = self.ranker.read([row.text for row in batch], keep=keep)
            unlike = [False] * len(batch)
            if self.topic and signals is not None:
                unlike = self.topic.flag(signals)
            best, top_scores = scores.argmax(axis=1), scores.max(axis=1).tolist()
            answers += map(self._answer, batch, best, top_scores, unlike)
        return answers

    def _answer(self, row: Utterance, best: int, top_score: float, unlike: bool) -> Answer:
        response, threshold = self.links.responses[best], self.settings.threshold
        score = round(top_score, 6) if self.ranker.knows(row.text) else None
        off_topic = unlike or score is None or (threshold is not None and score < threshold)
        return Answer(
            id=row.id,
            question=row.text,
            response=response.wording,
            response_id=response.id,
            score=score,
            off_topic=off_topic,
            reply=self.settings.fallback if off_topic else response.wording,
        )

    def save(self, folder: StrPath) -> None:
        """Write a folder that `load` opens. It holds the training questions."""
        files = {"links.json": encode(self.links), "topic.json": encode(self.topic)}
        files["seen.json"] = encode(self.seen)
        files |= nested("ranker", self.ranker.files())
        save_folder(
            folder, Saved(CHARACTER, self.language, msgspec.to_builtins(self.settings), files)
        )

    @classmethod
    def load(cls, folder: StrPath) -> "Character":
        """The character in a saved folder."""
        saved = open_folder(folder, [CHARACTER])
        settings = msgspec.convert(saved.settings, QaSettings)
        links = decode(saved.files["links.json"], type=Links)
        ranker = load_ranker(links, saved.language, settings, unnested("ranker", saved.files))
        topic = decode(saved.files.get("topic.json", b"null"), type=Topic | None)
        seen = decode(saved.files.get("seen.json", b"{}"), type=Seen)
        return cls(saved.language, settings, links, ranker, topic, seen)
