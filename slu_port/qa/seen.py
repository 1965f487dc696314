"""Which questions a character has met, so that it is never scored on those."""

from collections.abc import Iterable

import msgspec

from slu_port.core.held_out import check_few_repeats, wording_key
from slu_port.qa.links import Links


class Seen(msgspec.Struct, frozen=True):
    """The `wording_key`s of the questions that shaped a character, besides its own links."""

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
        return cls(*(tuple(sorted(_keys(texts))) for texts in parts))

    def new_among(self, asked: Links, trained: Links) -> Links:
        """The questions that were neither trained nor, in a test set, tuned on. Most must be."""
        learned = _keys(trained.texts).union(self.sources)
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


def _keys(texts: Iterable[str]) -> set[str]:
    return set(map(wording_key, texts))
