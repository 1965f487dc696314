"""Translators as a report names them, and what each adds in a subset search."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from slu_port.search.subsets import SearchResult


class Contribution(NamedTuple):
    """One translator's dev score alone, and its mean effect on the subsets that it joins."""

    alone: float | None
    added: float | None


def short_names(translators: Sequence[str]) -> dict[str, str]:
    """`t1`, `t2` and so on, since a subset of full names does not fit in a table cell."""
    return {name: f"t{number}" for number, name in enumerate(translators, 1)}


def contribution(search: SearchResult, translator: str) -> Contribution:
    """The mean is over the subsets that were scored both with and without the translator."""
    scores = {frozenset(subset.names): subset.score for subset in search.scores}
    changes = [
        score - scores[names - {translator}]
        for names, score in scores.items()
        if translator in names and names - {translator} in scores
    ]
    added = round(fmean(changes), 1) if changes else None
    return Contribution(scores.get(frozenset([translator])), added)
