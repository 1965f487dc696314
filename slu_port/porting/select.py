"""The fourth stage: which translators each kind of model should learn from."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import msgspec

from slu_port.core.cache import SCORES, code_fingerprint, fingerprint
from slu_port.core.utterance import Utterance
from slu_port.metrics.paired import SIGNIFICANCE, paired_test
from slu_port.metrics.scores import Scores
from slu_port.metrics.scoring import concept_accuracy, score
from slu_port.models.settings import KINDS
from slu_port.models.subsets import SubsetParser, subset_parser
from slu_port.models.training import encoder_key
from slu_port.porting.job import Job
from slu_port.porting.results import BestOfSize, ModelSearch
from slu_port.porting.translate import PortedCorpus
from slu_port.search.strategies import Subset
from slu_port.search.subsets import search_subsets
from slu_port.search.workers import Workers, in_this_process

logger = logging.getLogger(__name__)


def select(job: Job, ported: PortedCorpus, workers: Workers) -> tuple[ModelSearch, ...]:
    """A search on dev for each kind of model that learns from translations."""
    if not (job.inputs.dev and job.translators):
        return ()
    return tuple(
        # The encoder's states are here, and would cost more to send than the heads to train.
        _search(job, ported, kind, in_this_process if kind == "neural" else workers)
        for kind in job.kinds
        if kind in KINDS
    )


def _search(job: Job, ported: PortedCorpus, kind: str, workers: Workers) -> ModelSearch:
    logger.info("Choosing the translators for %s", kind)
    dev, test, names = job.inputs.dev, job.inputs.test, tuple(ported.ports)
    data, settings = ported.learned(job), job.settings.for_model(kind)
    resources, extra = ported.resources(job, names), job.inputs.extra
    parsers = partial(
        subset_parser,
        data,
        language=job.recipe.target,
        settings=settings,
        resources=resources,
        extra=extra,
        keep=True,
    )
    besides = extra.utterances, dev.utterances, resources.synonyms, resources.lookups
    shared = fingerprint(settings, encoder_key(settings), job.recipe.target, besides)
    keys = {name: fingerprint(shared, name, [each.by([name]) for each in data]) for name in names}
    measure = "concept_accuracy" if any(row.spans for row in dev) else "intent_accuracy"
    on_dev = _Scorer(parsers, dev.utterances, measure)
    search = search_subsets(
        names,
        on_dev.accuracy,
        description=kind,
        keys=keys,
        strategy=job.settings.search.strategy,
        workers=workers,
    )
    best, single = search.best.names, search.best_by_size[0].names
    dev_scores = _scored(on_dev, [best, single, names], keys, workers)
    used = best
    if job.recipe.preset != "paper":
        used = _unless_chance(best, names, dev_scores, measure)
    test_scores = {}
    if test:
        finalists = [entry.names for entry in search.best_by_size]
        test_scores = _scored(replace(on_dev, references=test.utterances), finalists, keys, workers)
    sizes = tuple(
        BestOfSize(e.names, e.score, getattr(test_scores.get(e.names), measure, None))
        for e in search.best_by_size
    )
    ensemble = (
        paired_test(scores[single], scores[used], measure) if scores and used != single else None
        for scores in (dev_scores, test_scores)
    )
    return ModelSearch(kind, search, sizes, measure, used, *ensemble)


def _unless_chance(
    best: Subset, everyone: Subset, scores: dict[Subset, Scores], measure: str
) -> Subset:
    """The best of many subsets wins by luck too, so more translators call for more evidence."""
    lead = paired_test(scores[everyone], scores[best], measure)
    return best if lead and lead.p_value < SIGNIFICANCE / len(everyone) else everyone


@dataclass(frozen=True)
class _Scorer:
    """What subsets share is prepared in the worker, and only if one of them is new."""

    parsers: Callable[[Sequence[Utterance]], SubsetParser]
    references: Sequence[Utterance]
    measure: str

    @cached_property
    def _parser(self) -> SubsetParser:
        return self.parsers(self.references)

    def scores(self, names: Subset) -> Scores:
        return score(self.references, self._parser(names), intervals=False)

    def accuracy(self, names: Subset) -> float:
        if self.measure == "concept_accuracy":
            return concept_accuracy(self.references, self._parser(names))
        return self.scores(names).intent_accuracy or 0.0


def _scored(
    scorer: _Scorer, subsets: Sequence[Subset], keys: dict[str, str], workers: Workers
) -> dict[Subset, Scores]:
    wanted = list(dict.fromkeys(subsets))
    key = fingerprint(code_fingerprint(), keys, wanted, scorer.references)
    found = SCORES.value(key, lambda: msgspec.json.encode(list(workers(scorer.scores, wanted))))
    return dict(msgspec.json.decode(found, type=list[tuple[Subset, Scores]]))
