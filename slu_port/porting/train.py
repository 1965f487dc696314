"""The fifth stage: finished models, and the choice among them."""

import dataclasses
import logging
from collections.abc import Sequence
from typing import NamedTuple

from slu_port.core.corpus import Corpus
from slu_port.core.held_out import HeldOut
from slu_port.core.parser import Parser
from slu_port.core.utterance import Utterance
from slu_port.core.versions import Versions
from slu_port.metrics.mistakes import Mistakes, find_mistakes
from slu_port.metrics.paired import SIGNIFICANCE, paired_test
from slu_port.metrics.scores import Scores
from slu_port.metrics.scoring import score
from slu_port.models.combination import Combination, vote_of
from slu_port.models.model import Model
from slu_port.models.training import Trained, train_model
from slu_port.porting.job import Job
from slu_port.porting.results import ModelResult, ModelSearch
from slu_port.porting.translate import PortedCorpus
from slu_port.porting.translated_input import TranslatedInput
from slu_port.search.strategies import Subset
from slu_port.transfer.back import learn_back_lexicon

logger = logging.getLogger(__name__)

# The order in which kinds did best on public corpora; it decides where dev cannot.
_PREFERENCE = ("neural", "crf", "two-level", "translate-input", "combination")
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

    def result(self, test: Corpus, parsed: Sequence[Utterance] | None = None) -> ModelResult:
        parsed = self.parser.parse(test) if parsed is None and test else parsed
        on_test = score(test, parsed, language=self.parser.language) if parsed else None
        kind = self.parser.kind
        return ModelResult(kind, self.translators, self.dev_scores, on_test, self.online)


def train(job: Job, ported: PortedCorpus, searches: Sequence[ModelSearch]) -> Models:
    """Test is parsed last, when nothing is left to choose."""
    dev, test = job.inputs.dev, job.inputs.test
    trainer = _Trainer(job, ported, {search.model: search.used for search in searches})
    candidates = trainer.candidates()
    chosen = _choose(candidates)
    others = sorted((each for each in candidates if each is not chosen), key=_rank)
    shipped = chosen._replace(parser=trainer.refitted(chosen.parser))
    on_test = shipped.parser.parse(test) if test else []
    # Reading mistakes on test would turn it into a second dev set.
    shown, parsed = (dev, chosen.dev) if dev else (test, on_test)
    source_alone = None
    if ported.teacher and job.translators and (dev or test):
        source_alone = _candidate(ported.teacher.model, (), dev, ported.teacher.dev).result(test)
    return Models(
        shipped.parser,
        (shipped.result(test, on_test), *(each.result(test) for each in others)),
        source_alone,
        trainer.in_source_language(),
        find_mistakes(shown, parsed, language=job.recipe.target) if shown else None,
    )


@dataclasses.dataclass
class _Trainer:
    job: Job
    ported: PortedCorpus
    subsets: dict[str, Subset]
    trained: dict[str, Trained] = dataclasses.field(default_factory=dict)

    def candidates(self) -> list[_Candidate]:
        job, dev = self.job, self.job.inputs.dev
        kinds = sorted(job.kinds, key=_PREFERENCE.index)
        if not (dev or job.inputs.test):
            del kinds[1:]  # the others could not even be scored
        candidates = [
            self._translating_input()
            if kind == TranslatedInput.kind
            else _candidate(self._model(kind).model, self._names(kind), dev, self._model(kind).dev)
            for kind in kinds
        ]
        voters = [kind for kind in kinds if kind in self.trained]
        if dev and len(voters) > 1 and job.recipe.preset != "paper":
            vote, parsed = vote_of([self.trained[kind] for kind in voters], dev)
            names = dict.fromkeys(name for kind in voters for name in self._names(kind))
            candidates.append(_candidate(vote, tuple(names), dev, parsed))
        return candidates

    def refitted(self, parser: Parser) -> Parser:
        """The parser trained again, now that it is measured, with what was kept from it."""
        job = self.job
        if not (job.recipe.fit_on_dev or job.inputs.rewritten):
            return parser
        if isinstance(parser, Model):
            parser = self._refitted(parser)
        elif isinstance(parser, Combination):
            parser = dataclasses.replace(parser, members=tuple(map(self._refitted, parser.members)))
        elif isinstance(parser, TranslatedInput) and job.inputs.rewritten:
            parser = dataclasses.replace(parser, model=self._source_model("crf", final=True).model)
        else:
            job.note("Dev was not added: the chosen model learns from the source language alone.")
            return parser
        with_dev = job.recipe.fit_on_dev and not isinstance(parser, TranslatedInput)
        added = "dev" if with_dev else "the rows that the dev sheet rewrote"
        job.note(f"The final fit includes {added}. Dev scores are from the fit before it.")
        return parser

    def in_source_language(self) -> tuple[ModelResult, ...]:
        """What the same kinds reach in the source language; the CRF stands in for the rest."""
        dev, test = self.job.inputs.source_dev, self.job.inputs.source_test
        if not (dev or test):
            return ()
        teacher, candidates = self.ported.teacher, []
        own = {"two-level", "neural"} if teacher else {"two-level"}
        for kind in dict.fromkeys(kind if kind in own else "crf" for kind in self.job.kinds):
            if teacher and kind == "neural":
                model, parsed = teacher.model, teacher.model.parse(dev)
            else:
                model, parsed, _ = self._source_model(kind)
            candidates.append(_candidate(model, (), dev, parsed))
        return tuple(each.result(test) for each in candidates)

    def _names(self, kind: str) -> Subset:
        return self.subsets.get(kind, tuple(self.ported.ports))

    def _model(self, kind: str) -> Trained:
        inputs, teacher = self.job.inputs, self.ported.teacher
        has_rows = any(each.targets for each in self.ported.utterances)
        if teacher and not (has_rows or inputs.extra or inputs.unlabelled):
            self.trained[kind] = teacher
        if kind not in self.trained:
            data = self.ported.learned(self.job, kind)
            self.trained[kind] = self._fit(kind, data, inputs.dev, inputs.extra)
        return self.trained[kind]

    def _refitted(self, model: Model) -> Model:
        inputs = self.job.inputs
        extra = list(inputs.extra)
        if self.job.recipe.fit_on_dev:
            kept, note = HeldOut(inputs.test.texts).kept(inputs.dev.texts, "--dev")
            extra += inputs.dev.only(kept)
            if note and note not in self.job.notes:
                self.job.note(note)
        data = self.ported.learned(self.job, model.kind, final=True)
        again = self._fit(model.kind, data, (), extra)
        # Calibration needs rows that the model has not seen, so the first fit's is kept.
        return dataclasses.replace(again.model, calibration=model.calibration)

    def _fit(
        self,
        kind: str,
        data: Sequence[Versions],
        dev: Sequence[Utterance],
        extra: Sequence[Utterance],
    ) -> Trained:
        job, names = self.job, self._names(kind)
        is_taught = job.has_teacher and job.inputs.unlabelled and kind != "neural"
        teacher = self._model("neural") if is_taught else None
        logger.info("Training %s", kind)
        return train_model(
            [each.by(names) for each in data],
            job.recipe.target,
            job.settings.for_model(kind),
            resources=self.ported.resources(job, names),
            dev=dev,
            extra=extra,
            unlabelled=job.inputs.unlabelled,
            teacher=teacher,
            keep=True,
        )

    def _source_model(self, kind: str, *, final: bool = False) -> Trained:
        job, data = self.job, self.ported.learned(self.job, final=final)
        return train_model(
            Versions.given(each.source for each in data if each.source),
            job.recipe.source,
            job.settings.for_model(kind),
            resources=job.inputs.train.resources,
            dev=job.inputs.source_dev,
            keep=True,
        )

    def _translating_input(self) -> _Candidate:
        job, dev, back = self.job, self.job.inputs.dev, self.job.back_translator
        assert back is not None
        pairs = [
            (outcome.source.text, outcome.versions[0].row.text)
            for port in self.ported.ports.values()
            for outcome in port.outcomes
            if outcome.versions
        ]
        lexicon = learn_back_lexicon(*zip(*pairs, strict=True))
        parser = TranslatedInput(job.recipe.target, back, self._source_model("crf").model, lexicon)
        return _candidate(parser, (back.name,), dev, parser.parse(dev))


def _candidate(
    parser: Parser, translators: Subset, dev: Corpus, parsed: Sequence[Utterance]
) -> _Candidate:
    scores = score(dev, parsed, language=parser.language) if dev else None
    return _Candidate(parser, translators, parsed, scores)


def _choose(candidates: Sequence[_Candidate]) -> _Candidate:
    """The best on dev, unless dev is too small to show that it beats the usual winner.

    A model that would send users' words to a server wins only if it is the only one.
    """
    usual = min(candidates, key=lambda each: (each.online, _PREFERENCE.index(each.parser.kind)))
    best = min(candidates, key=_rank)
    if not (usual.dev_scores and best.dev_scores):
        return usual
    lead = paired_test(usual.dev_scores, best.dev_scores, best.dev_scores.measure)
    if lead is None:
        return usual
    # The vote's weights were fitted on dev, so it needs more than the usual evidence.
    is_real = lead.p_value < SIGNIFICANCE / len(candidates)
    # Among the small models, the vote is often a little better, and a large dev set can tell.
    is_narrow = lead.interval.high - lead.interval.low < _NARROW_INTERVAL
    return best if is_real or (is_narrow and usual.parser.kind != "neural") else usual


def _rank(candidate: _Candidate) -> tuple[bool, float, float, int]:
    dev = candidate.dev_scores
    concepts, intents = (dev.concept_accuracy, dev.intent_accuracy) if dev else (None, None)
    place = _PREFERENCE.index(candidate.parser.kind)
    return candidate.online, -(concepts or 0), -(intents or 0), place
