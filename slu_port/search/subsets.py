"""One search serves concept models, language models and rankers: it takes a scoring function."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import msgspec

from slu_port.core.cache import SCORES, code_fingerprint, fingerprint
from slu_port.core.errors import SettingsError
from slu_port.core.progress import track
from slu_port.search import strategies
from slu_port.search.settings import Strategy
from slu_port.search.strategies import Subset
from slu_port.search.workers import Workers, in_this_process

Scorer = Callable[[Subset], float]

MAX_EXHAUSTIVE_BY_DEFAULT = 6
MAX_EXHAUSTIVE = 12


class SubsetScore(msgspec.Struct, frozen=True):
    """One subset's score on dev."""

    names: Subset
    score: float


class SearchResult(msgspec.Struct, frozen=True):
    """Every subset that was scored, the best first. Ties go to the smaller subset."""

    method: str
    scores: tuple[SubsetScore, ...]

    @property
    def best(self) -> SubsetScore:
        return self.scores[0]

    @property
    def best_by_size(self) -> list[SubsetScore]:
        """The best subset of each size, from the smallest."""
        best = {len(entry.names): entry for entry in reversed(self.scores)}
        return [best[size] for size in sorted(best)]


def search_subsets(
    names: Sequence[str],
    scorer: Scorer,
    *,
    higher_is_better: bool = True,
    description: str = "",
    keys: Mapping[str, str] | None = None,
    strategy: Strategy = "auto",
    workers: Workers = in_this_process,
) -> SearchResult:
    """Score subsets of `names`, each given to the picklable `scorer` in the order of `names`.

    `keys` holds, for each name, a fingerprint of all that its part in a score depends on.
    With them, finished subsets are kept between runs.
    """
    method = _method(len(names), strategy)
    scores: dict[Subset, float] = {}
    sign = -1 if higher_is_better else 1

    def rank(subsets: Sequence[Subset]) -> list[Subset]:
        if new := [subset for subset in subsets if subset not in scores]:
            scores.update(track(score_subsets(new, scorer, keys, workers), description, len(new)))
        return sorted(subsets, key=lambda subset: (sign * scores[subset], len(subset), subset))

    getattr(strategies, method)(tuple(names), rank)
    return SearchResult(method, tuple(SubsetScore(s, scores[s]) for s in rank(list(scores))))


def _method(n_names: int, strategy: Strategy) -> str:
    if n_names == 0:
        raise SettingsError("there is nothing to search; name at least one translator")
    if strategy == "auto":
        return "exhaustive" if n_names <= MAX_EXHAUSTIVE_BY_DEFAULT else "greedy"
    if strategy == "exhaustive" and n_names > MAX_EXHAUSTIVE:
        raise SettingsError(
            f"an exhaustive search takes at most {MAX_EXHAUSTIVE} translators, and there are "
            f"{n_names}; use the greedy strategy"
        )
    return strategy


def score_subsets(
    subsets: Sequence[Subset], scorer: Scorer, keys: Mapping[str, str] | None, workers: Workers
) -> Iterator[tuple[Subset, float]]:
    """Each of just these subsets with its score, the stored ones first."""
    missing: dict[Subset, str | None] = {}
    # Single names go first, since others may reuse their work; then the largest, to end together.
    for subset in sorted(subsets, key=lambda subset: (len(subset) > 1, -len(subset))):
        key = fingerprint(code_fingerprint(), [keys[name] for name in subset]) if keys else None
        if key and (stored := SCORES.get([key])):
            yield subset, float(stored[key])
        else:
            missing[subset] = key
    for subset, score in workers(scorer, list(missing)) if missing else ():
        if key := missing[subset]:
            SCORES.put({key: repr(float(score)).encode()})
        yield subset, float(score)
