"""The third stage: finished models, and the choice among them."""

import dataclasses
import logging
from collections.abc import Sequence
from typing import NamedTuple

from slu_port.core.corpus import Corpus
from slu_port.core.parser import Parser
from slu_port.metrics.scores import Scores
from slu_port.metrics.scoring import score
from slu_port.models.cached import cached_model
from slu_port.models.combination import Combination, combine
from slu_port.models.model import Model
from slu_port.models.settings import ModelSettings
from slu_port.models.training import train_model
from slu_port.porting.job import Job
from slu_port.porting.ported_corpus import training_corpus
from slu_port.porting.results import ModelResult, ModelSearch
from slu_port.porting.selection import chosen_translators
from slu_port.porting.translated_input import TranslatedInput
from slu_port.porting.translation import Ports
from slu_port.search.strategies import Subset
from slu_port.transfer.back import learn_back_lexicon

logger = logging.getLogger(__name__)

# The order in which kinds did best on public corpora; it decides where dev cannot.
_PREFERENCE = ("neural", "crf", "two-level", "translate-input", "combination")
_NOTHING = Corpus(())


class Candidate(NamedTuple):
    """A model, the translators that it learned from, and its scores on dev."""

    parser: Parser
    translators: Subset
    dev: Scores | None

    def result(self, test: Corpus) -> ModelResult:
        """Its entry in the results. Nothing is chosen after this."""
        return ModelResult(self.parser.kind, self.translators, self.dev, _scores(self.parser, test))


def train_candidates(job: Job, ports: Ports, searches: Sequence[ModelSearch]) -> list[Candidate]:
    """Each model that was asked for, and their combination; the best on dev comes first."""
    kinds, candidates = job.settings.models, []
    if not (job.inputs.dev or job.inputs.test):
        kinds = (min(kinds, key=_PREFERENCE.index),)  # the others could not even be scored
    for kind in kinds:
        logger.info("Training %s", kind)
        if kind == TranslatedInput.kind:
            candidates.append(_translating_input(job, ports))
        else:
            names = chosen_translators(kind, ports, searches)
            model = _ported_model(job, training_corpus(job, ports, names), kind, job.inputs.extra)
            candidates.append(_candidate(job, model, names))
    if job.recipe.preset != "paper" and job.inputs.dev:
        candidates += _combination(job, candidates)
    return sorted(candidates, key=_rank)


def refit_with_dev(job: Job, ports: Ports, chosen: Candidate) -> Candidate:
    """The chosen model trained again with dev among its rows. Its dev scores stay the old ones."""
    extra = Corpus((*job.inputs.extra, *job.inputs.dev))
    blind = dataclasses.replace(job, inputs=job.inputs._replace(dev=_NOTHING))

    def refit(model: Model, names: Subset) -> Model:
        # Calibration needs rows that the model has not seen, so the first fit's is kept.
        again = _ported_model(blind, training_corpus(job, ports, names), model.kind, extra)
        return dataclasses.replace(again, calibration=model.calibration)

    parser = chosen.parser
    if isinstance(parser, Model):
        parser = refit(parser, chosen.translators)
    elif isinstance(parser, Combination):
        members = tuple(refit(member, chosen.translators) for member in parser.members)
        parser = dataclasses.replace(parser, members=members)
    else:
        job.note("Dev was not added: the chosen model learns from the source language alone.")
        return chosen
    job.note("The final fit includes dev. Dev scores are from the fit before it.")
    return chosen._replace(parser=parser)


def source_models(job: Job) -> tuple[ModelResult, ...]:
    """What the same kinds of model reach in the source language; the CRF stands in for the rest."""
    dev, test = job.inputs.source_dev, job.inputs.source_test
    if not (dev or test):
        return ()
    kinds = dict.fromkeys(kind if kind == "two-level" else "crf" for kind in job.settings.models)
    models = [_source_model(job, kind) for kind in kinds]
    return tuple(Candidate(model, (), _scores(model, dev)).result(test) for model in models)


def _ported_model(job: Job, rows: Corpus, kind: str, extra: Corpus) -> Model:
    inputs, settings = job.inputs, job.settings.for_model(kind)
    besides = {"source": inputs.train, "extra": extra, "unlabelled": inputs.unlabelled}
    return _model(rows, job.recipe.target, settings, dev=inputs.dev, **besides)


def _source_model(job: Job, kind: str) -> Model:
    settings = job.settings.for_model(kind)
    return _model(job.inputs.train, job.recipe.source, settings, dev=job.inputs.source_dev)


def _model(rows: Corpus, language: str, settings: ModelSettings, **besides: Corpus) -> Model:
    data = {name: corpus.utterances for name, corpus in besides.items()}
    inputs = (rows.utterances, rows.resources, language, settings, data)
    return cached_model(inputs, lambda: train_model(rows, language, settings, **data))


def _translating_input(job: Job, ports: Ports) -> Candidate:
    assert job.back_translator is not None
    crossed = [each for ported in ports.values() for each in ported.outcomes if each.versions]
    lexicon = learn_back_lexicon(
        [each.source.text for each in crossed], [each.versions[0].row.text for each in crossed]
    )
    model = _source_model(job, "crf")
    parser = TranslatedInput(job.recipe.target, job.back_translator, model, lexicon)
    return _candidate(job, parser, (job.back_translator.name,))


def _combination(job: Job, candidates: Sequence[Candidate]) -> list[Candidate]:
    members = [each for each in candidates if isinstance(each.parser, Model)]
    if len(members) < 2:
        return []
    models = [each.parser for each in members if isinstance(each.parser, Model)]
    names = tuple(dict.fromkeys(name for each in members for name in each.translators))
    return [_candidate(job, combine(models, job.inputs.dev), names)]


def _candidate(job: Job, parser: Parser, translators: Subset) -> Candidate:
    return Candidate(parser, translators, _scores(parser, job.inputs.dev))


def _scores(parser: Parser, references: Corpus) -> Scores | None:
    return score(references, parser.parse(references)) if references else None


def _rank(candidate: Candidate) -> tuple[bool, float, float, int]:
    """A model that would send users' words to a server wins only if it is the only one."""
    parser, dev = candidate.parser, candidate.dev
    online = isinstance(parser, TranslatedInput) and parser.translator.online
    concepts, intents = (dev.concept_accuracy, dev.intent_accuracy) if dev else (None, None)
    return online, -(concepts or 0), -(intents or 0), _PREFERENCE.index(parser.kind)
