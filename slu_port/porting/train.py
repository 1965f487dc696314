"""Choosing the translators for each kind of model, training the models, and choosing one."""

import dataclasses
import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from slu_port.core.cache import SCORES, code_fingerprint, fingerprint
from slu_port.core.corpus import Corpus, Resources
from slu_port.core.held_out import HeldOut
from slu_port.core.parser import Parser
from slu_port.core.rows import Origin, Row, Use, make_given_rows, rows_by, rows_for
from slu_port.core.utterance import Utterance
from slu_port.metrics.mistakes import Mistakes, find_mistakes
from slu_port.metrics.paired import SIGNIFICANCE, Measured, paired_test
from slu_port.metrics.scores import Scores
from slu_port.metrics.scoring import concept_accuracy, score
from slu_port.models.combination import Combination
from slu_port.models.examples import TrainingData
from slu_port.models.kinds import FALLBACK, KINDS, TEACHER
from slu_port.models.model import Model
from slu_port.models.training import SubsetModels, train_model
from slu_port.models.tuning import Trained, fit_vote
from slu_port.porting.inputs import Job
from slu_port.porting.results import BestOfSize, ModelResult, ModelSearch
from slu_port.search.strategies import Subset
from slu_port.search.subsets import search_subsets
from slu_port.search.workers import Workers, in_this_process
from slu_port.transfer.translated_input import TranslatedInput, learn_back_lexicon
from slu_port.transfer.values import port_resources

logger = logging.getLogger(__name__)

_PREFERENCE = (*KINDS, TranslatedInput.kind, Combination.kind)  # it decides where dev cannot
_NARROW_INTERVAL = 3.0  # points


class Models(NamedTuple):
    """The model that ships, and how every model scored. Its own result comes first."""

    chosen: Parser
    results: tuple[ModelResult, ...]
    source_alone: ModelResult | None
    in_source_language: tuple[ModelResult, ...]
    mistakes: Mistakes | None


class _Candidate(NamedTuple):
    parser: Parser
    translators: Subset
    dev: Sequence[Utterance]
    dev_scores: Scores | None

    @property
    def online(self) -> bool:
        return isinstance(self.parser, TranslatedInput) and self.parser.translator.online

    def make_result(self, test: Corpus, parsed: Sequence[Utterance] | None = None) -> ModelResult:
        parsed = self.parser.parse(test) if parsed is None and test else parsed
        on_test = score(test, parsed, language=self.parser.language) if parsed else None
        kind = self.parser.kind
        return ModelResult(kind, self.translators, self.dev_scores, on_test, self.online)


def waits_for_final_fit(table: Iterable[Row]) -> bool:
    """Whether some rows may be learned only after dev has been scored."""
    return any(Use.FINAL_FIT in row.use and Use.FIT not in row.use for row in table)


def port_lists(job: Job, table: Iterable[Row], names: Subset) -> Resources:
    """Give the value lists as these translators say them; with none, as the source does."""
    if not names:
        return job.inputs.train.resources
    return port_resources(job.inputs.train, rows_by(table, names), job.settings.transfer)


def search_translators(job: Job, table: Sequence[Row], workers: Workers) -> tuple[ModelSearch, ...]:
    """Search the subsets on dev, for each kind of model that learns from translations."""
    if not (job.inputs.dev and job.translators):
        return ()
    return tuple(_search(job, table, kind, workers) for kind in job.kinds if kind in KINDS)


def _search(job: Job, table: Sequence[Row], kind: str, workers: Workers) -> ModelSearch:
    logger.info("Choosing the translators for %s", kind)
    dev, test, names = job.inputs.dev, job.inputs.test, job.names
    rows, learner = rows_for(Use.FIT, table), job.settings.learners[kind]
    workers = workers if learner.searches_on_workers else in_this_process
    resources, extra = port_lists(job, table, names), job.inputs.extra
    models = SubsetModels(TrainingData(rows, job.recipe.target, resources, extra), learner)
    besides = extra.utterances, dev.utterances, dataclasses.replace(resources, passthrough={})
    shared = fingerprint(learner.make_key(), job.recipe.target, besides)
    keys = {name: fingerprint(shared, name, rows_by(rows, [name])) for name in names}
    measure = job.measure
    on_dev = _Scorer(models, dev.utterances, measure)
    search = search_subsets(
        names,
        on_dev.measure_accuracy,
        description=kind,
        keys=keys,
        strategy=job.settings.search.strategy,
        workers=workers,
    )
    best, single = search.best.names, search.best_by_size[0].names
    dev_scores = _score_subsets(on_dev, [best, single, names], keys, workers)
    used = best
    if job.recipe.preset != "paper":
        used = choose_subset(best, names, dev_scores, measure)
    test_scores = {}
    if test:
        finalists = [entry.names for entry in search.best_by_size]
        test_scores = _score_subsets(
            dataclasses.replace(on_dev, references=test.utterances), finalists, keys, workers
        )
    sizes = tuple(
        BestOfSize(e.names, e.score, getattr(test_scores.get(e.names), measure, None))
        for e in search.best_by_size
    )
    ensemble = (
        paired_test(scores[single], scores[used], measure) if scores and used != single else None
        for scores in (dev_scores, test_scores)
    )
    return ModelSearch(kind, search, sizes, measure, used, *ensemble)


def choose_subset(
    best: Subset, everyone: Subset, scores: Mapping[Subset, Measured], measure: str
) -> Subset:
    """Choose the best subset if dev shows that it beats all the translators together, else all.

    The best of many subsets wins by luck too, so more translators call for more evidence.
    """
    lead = paired_test(scores[everyone], scores[best], measure)
    return best if lead and lead.p_value < SIGNIFICANCE / len(everyone) else everyone


@dataclasses.dataclass(frozen=True)
class _Scorer:
    """Scores the models of subsets on some references. It can be sent to a worker."""

    models: SubsetModels
    references: Sequence[Utterance]
    measure: str

    def score(self, names: Subset) -> Scores:
        return score(self.references, self.models(names).parse(self.references), intervals=False)

    def measure_accuracy(self, names: Subset) -> float:
        if self.measure == "concept_accuracy":
            return concept_accuracy(self.references, self.models(names).parse(self.references))
        return self.score(names).request_accuracy or 0.0


def _score_subsets(
    scorer: _Scorer, subsets: Sequence[Subset], keys: dict[str, str], workers: Workers
) -> dict[Subset, Scores]:
    wanted = list(dict.fromkeys(subsets))
    key = fingerprint(code_fingerprint(), keys, wanted, scorer.references)
    found = SCORES.value(key, lambda: msgspec.json.encode(list(workers(scorer.score, wanted))))
    return dict(msgspec.json.decode(found, type=list[tuple[Subset, Scores]]))


def train(
    job: Job, table: Sequence[Row], teacher: Trained | None, searches: Sequence[ModelSearch]
) -> Models:
    """Train each kind of model and choose one on dev. Test is parsed when all is chosen."""
    dev, test = job.inputs.dev, job.inputs.test
    trainer = _Trainer(job, table, teacher, {search.model: search.used for search in searches})
    candidates = trainer.train_candidates()
    chosen = _choose(candidates, job.measure)
    others = [each for each in _rank(candidates, job.measure) if each is not chosen]
    shipped = chosen._replace(parser=trainer.refit(chosen.parser))
    on_test = shipped.parser.parse(test) if test else []
    # Reading mistakes on test would turn it into a second dev set.
    shown, parsed = (dev, chosen.dev) if dev else (test, on_test)
    source_alone = None
    if teacher and job.translators and (dev or test):
        source_alone = _score_candidate(teacher.model, (), dev, teacher.dev).make_result(test)
    return Models(
        shipped.parser,
        (shipped.make_result(test, on_test), *(each.make_result(test) for each in others)),
        source_alone,
        trainer.score_in_source_language(),
        find_mistakes(shown, parsed, language=job.recipe.target) if shown else None,
    )


@dataclasses.dataclass
class _Trainer:
    """Trains each kind of model once, on the subset of the translators that its search chose."""

    job: Job
    table: Sequence[Row]
    teacher: Trained | None
    subsets: dict[str, Subset]
    trained: dict[str, Trained] = dataclasses.field(default_factory=dict)

    def train_candidates(self) -> list[_Candidate]:
        job, dev = self.job, self.job.inputs.dev
        kinds = sorted(job.kinds, key=_PREFERENCE.index)
        if not (dev or job.inputs.test):
            del kinds[1:]  # the others could not even be scored
        candidates = [
            self._train_translated_input()
            if kind == TranslatedInput.kind
            else _score_candidate(
                self._train_once(kind).model,
                self._get_subset(kind),
                dev,
                self._train_once(kind).dev,
            )
            for kind in kinds
        ]
        voters = [kind for kind in kinds if kind in self.trained]
        if dev and len(voters) > 1 and job.recipe.preset != "paper":
            vote, parsed = fit_vote([self.trained[kind] for kind in voters], dev)
            names = dict.fromkeys(name for kind in voters for name in self._get_subset(kind))
            candidates.append(_score_candidate(vote, tuple(names), dev, parsed))
        return candidates

    def refit(self, parser: Parser) -> Parser:
        """Train the parser again, now that it is measured, with the rows that were kept from it."""
        job = self.job
        has_waiting_rows = waits_for_final_fit(self.table)
        if not (job.recipe.fit_on_dev or has_waiting_rows):
            return parser
        if isinstance(parser, Model):
            parser = self._refit_model(parser)
        elif isinstance(parser, Combination):
            parser = dataclasses.replace(
                parser, members=tuple(map(self._refit_model, parser.members))
            )
        elif isinstance(parser, TranslatedInput) and has_waiting_rows:
            parser = dataclasses.replace(
                parser, model=self._train_on_source(FALLBACK, Use.FINAL_FIT).model
            )
        else:
            job.note("Dev was not added: the chosen model learns from the source language alone.")
            return parser
        with_dev = job.recipe.fit_on_dev and not isinstance(parser, TranslatedInput)
        added = "dev" if with_dev else "the rows that the dev sheet rewrote"
        job.note(f"The final fit includes {added}. Dev scores are from the fit before it.")
        return parser

    def score_in_source_language(self) -> tuple[ModelResult, ...]:
        """Score the same kinds in the source language; the CRF stands in for the rest."""
        dev, test = self.job.inputs.source_dev, self.job.inputs.source_test
        if not (dev or test):
            return ()
        teacher, candidates = self.teacher, []
        own = [kind for kind in KINDS if teacher or kind != TEACHER]
        for kind in dict.fromkeys(kind if kind in own else FALLBACK for kind in self.job.kinds):
            if teacher and kind == TEACHER:
                model, parsed = teacher.model, teacher.model.parse(dev)
            else:
                model, parsed, _ = self._train_on_source(kind)
            candidates.append(_score_candidate(model, (), dev, parsed))
        return tuple(each.make_result(test) for each in candidates)

    def _get_subset(self, kind: str) -> Subset:
        return self.subsets.get(kind, self.job.names)

    def _train_once(self, kind: str) -> Trained:
        inputs, teacher = self.job.inputs, self.teacher
        has_rows = any(row.origin != Origin.SOURCE for row in rows_for(Use.FIT, self.table))
        if teacher and not (has_rows or inputs.extra or inputs.unlabelled):
            self.trained[kind] = teacher
        if kind not in self.trained:
            self.trained[kind] = self._fit(kind, Use.FIT, inputs.dev, inputs.extra)
        return self.trained[kind]

    def _refit_model(self, model: Model) -> Model:
        inputs = self.job.inputs
        extra = list(inputs.extra)
        if self.job.recipe.fit_on_dev:
            kept, note = HeldOut(inputs.test.texts).kept(inputs.dev.texts, "--dev")
            extra += inputs.dev.only(kept)
            if note and note not in self.job.notes:
                self.job.note(note)
        again = self._fit(model.kind, Use.FINAL_FIT, (), extra)
        # Calibration needs rows that the model has not seen, so the first fit's is kept.
        return dataclasses.replace(again.model, calibration=model.calibration)

    def _fit(
        self, kind: str, use: Use, dev: Sequence[Utterance], extra: Sequence[Utterance]
    ) -> Trained:
        job, names = self.job, self._get_subset(kind)
        is_taught = job.has_teacher and job.inputs.unlabelled and kind != TEACHER
        teacher = self._train_once(TEACHER) if is_taught else None
        logger.info("Training %s", kind)
        rows, lists = rows_by(rows_for(use, self.table), names), port_lists(job, self.table, names)
        return train_model(
            TrainingData(rows, job.recipe.target, lists, extra),
            job.settings.learners[kind],
            dev=dev,
            unlabelled=job.inputs.unlabelled,
            teacher=teacher,
            keep=True,
        )

    def _train_on_source(self, kind: str, use: Use = Use.FIT) -> Trained:
        job = self.job
        sources = (
            row.utterance for row in rows_for(use, self.table) if row.origin == Origin.SOURCE
        )
        rows = make_given_rows(sources, job.recipe.source)
        data = TrainingData(rows, job.recipe.source, job.inputs.train.resources)
        return train_model(data, job.settings.learners[kind], dev=job.inputs.source_dev, keep=True)

    def _train_translated_input(self) -> _Candidate:
        job, dev, back = self.job, self.job.inputs.dev, self.job.back_translator
        assert back is not None
        rows = [row for row in self.table if row.is_translation and row.kind == "utterance"]
        best: dict[object, Row] = {}
        for row in rows:
            best.setdefault((row.translator, row.original.id), row)
        pairs = [(row.original.text, row.text) for row in best.values()]
        lexicon = learn_back_lexicon(*zip(*pairs, strict=True))
        parser = TranslatedInput(
            job.recipe.target, back, self._train_on_source(FALLBACK).model, lexicon
        )
        return _score_candidate(parser, (back.name,), dev, parser.parse(dev))


def _score_candidate(
    parser: Parser, translators: Subset, dev: Corpus, parsed: Sequence[Utterance]
) -> _Candidate:
    scores = score(dev, parsed, language=parser.language) if dev else None
    return _Candidate(parser, translators, parsed, scores)


def _choose(candidates: Sequence[_Candidate], measure: str) -> _Candidate:
    """Choose the best on dev, unless dev is too small to show that it beats the usual winner.

    A model that would send users' words to a server wins only if it is the only one.
    """
    usual = min(candidates, key=lambda each: (each.online, _PREFERENCE.index(each.parser.kind)))
    best = _rank(candidates, measure)[0]
    if not (usual.dev_scores and best.dev_scores):
        return usual
    lead = paired_test(usual.dev_scores, best.dev_scores, measure)
    if lead is None:
        return usual
    # The vote's weights were fitted on dev, so it needs more than the usual evidence.
    is_real = lead.p_value < SIGNIFICANCE / len(candidates)
    # Among the small models, the vote is often a little better, and a large dev set can tell.
    is_narrow = lead.interval.high - lead.interval.low < _NARROW_INTERVAL
    return best if is_real or (is_narrow and usual.parser.kind != TEACHER) else usual


def _rank(candidates: Sequence[_Candidate], measure: str) -> list[_Candidate]:
    def place(each: _Candidate) -> tuple[float, ...]:
        names = measure, "concept_accuracy", "intent_accuracy"
        figures = (-(getattr(each.dev_scores, name, None) or 0) for name in names)
        return each.online, *figures, _PREFERENCE.index(each.parser.kind)

    return sorted(candidates, key=place)
