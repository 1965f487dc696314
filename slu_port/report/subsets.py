"""Two views of a subset search: every subset by size, and what each translator adds."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from slu_port.report.charts import Chart, Point, Series
from slu_port.search.subsets import SearchResult, SubsetScore


class Contribution(NamedTuple):
    """One translator's dev score alone, and its mean effect on the subsets that it joins."""

    alone: float | None
    added: float | None


def short_names(translators: Sequence[str]) -> dict[str, str]:
    """`t1`, `t2` and so on, since a subset of full names does not fit in a table cell."""
    return {name: f"t{number}" for number, name in enumerate(translators, 1)}


def subset_chart(search: SearchResult, measure: str, short: Mapping[str, str]) -> Chart:
    """A dot for each subset, and a line through the best of each size."""

    def point(subset: SubsetScore) -> Point:
        names = " ".join(short.get(name, name) for name in subset.names)
        return Point(len(subset.names), subset.score, f"{names}: {subset.score:.1f}")

    every = Series("every subset", [*map(point, search.scores)], line=False)
    best = Series("best of its size", [*map(point, search.best_by_size)])
    return Chart("translators combined", f"{measure} on dev", (every, best))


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
