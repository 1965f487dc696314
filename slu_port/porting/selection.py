"""The second stage: which translators each kind of model should learn from."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property

from slu_port.core.cache import fingerprint
from slu_port.core.utterance import Utterance
from slu_port.metrics.scoring import concept_accuracy, score
from slu_port.models.cached import cached_model
from slu_port.models.settings import KINDS, ModelSettings
from slu_port.models.subsets import SubsetParser, subset_parser
from slu_port.porting.job import Job
from slu_port.porting.results import BestOfSize, ModelSearch
from slu_port.porting.translation import Ports
from slu_port.search.strategies import Subset
from slu_port.search.subsets import score_subsets, search_subsets
from slu_port.search.workers import Workers, in_this_process, open_workers

logger = logging.getLogger(__name__)

_PROXIES = {"neural": "crf"}  # training an encoder for every subset would take hours


def search_workers(job: Job) -> AbstractContextManager[Workers]:
    """Open these before translating, so that they get ready meanwhile, or fail at once."""
    if not job.inputs.dev:
        return nullcontext(in_this_process)
    return open_workers(job.settings.search, len(job.translators))


def search_models(job: Job, ports: Ports, workers: Workers) -> tuple[ModelSearch, ...]:
    """A search on dev for each kind of model that learns from translations."""
    if not job.inputs.dev:
        return ()
    kinds = dict.fromkeys(_PROXIES.get(kind, kind) for kind in job.settings.models if kind in KINDS)
    return tuple(_search(job, ports, kind, workers) for kind in kinds)


def chosen_translators(kind: str, ports: Ports, searches: Sequence[ModelSearch]) -> Subset:
    """The best subset for a kind of model, or all translators where there was no search."""
    best = {entry.model: entry.search.best.names for entry in searches}
    return best.get(_PROXIES.get(kind, kind), tuple(ports))


def _search(job: Job, ports: Ports, kind: str, workers: Workers) -> ModelSearch:
    dev, test = job.inputs.dev, job.inputs.test
    measure = "concept_accuracy" if any(row.spans for row in dev) else "intent_accuracy"
    parts = {name: ported.rows for name, ported in ports.items()}
    on_dev = _Accuracy(parts, dev.utterances, job.settings.for_model(kind), measure)
    logger.info("Choosing the translators for %s", kind)
    search = search_subsets(
        list(ports),
        on_dev,
        description=kind,
        keys=on_dev.keys(),
        strategy=job.settings.search.strategy,
        workers=workers,
    )
    tested = {}
    if test:
        on_test = replace(on_dev, references=test.utterances)
        finalists = [entry.names for entry in search.best_by_size]
        tested = dict(score_subsets(finalists, on_test, on_test.keys(), workers))
    sizes = (BestOfSize(e.names, e.score, tested.get(e.names)) for e in search.best_by_size)
    return ModelSearch(kind, search, tuple(sizes), measure)


@dataclass(frozen=True)
class _Accuracy:
    """Scores a subset. What subsets share is prepared in the worker, and only if one is new."""

    parts: Mapping[str, Sequence[Utterance]]
    references: Sequence[Utterance]
    settings: ModelSettings
    measure: str

    @cached_property
    def _parser(self) -> SubsetParser:
        return subset_parser(self.parts, self.references, self.settings, keep=cached_model)

    def keys(self) -> dict[str, str]:
        shared = fingerprint(self.settings, self.references, self.measure)
        return {name: fingerprint(shared, rows) for name, rows in self.parts.items()}

    def __call__(self, names: Subset) -> float:
        parsed = self._parser(names)
        if self.measure == "concept_accuracy":
            return concept_accuracy(self.references, parsed)
        return score(self.references, parsed, intervals=False).intent_accuracy or 0.0
