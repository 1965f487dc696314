"""The first stage: each translator's annotated corpus, and how well it translates dev."""

import logging
from collections.abc import Mapping, Sequence

from slu_port.core.errors import TranslatorError
from slu_port.metrics.translation import bleu_chrf
from slu_port.porting.inputs import source_dev_texts
from slu_port.porting.job import Job
from slu_port.porting.results import DroppedRow, TranslatorResult
from slu_port.transfer.corpus import transfer_corpus
from slu_port.transfer.ported import Ported
from slu_port.translators.protocol import Translator
from slu_port.translators.threads import in_threads

logger = logging.getLogger(__name__)

Ports = Mapping[str, Ported]


def translate_corpus(job: Job) -> dict[str, Ported]:
    """The training corpus in the target language, by translator."""
    recipe, train = job.recipe, job.inputs.train
    names = ", ".join(translator.name for translator in job.translators)
    logger.info("Translating %s utterances with %s", f"{len(train):,}", names)
    ports = transfer_corpus(
        train, job.translators, recipe.source, recipe.target, job.settings.transfer
    )
    for name, ported in ports.items():
        logger.info("%s: %s", name, ported.counts.summary())
        if not ported.rows:
            raise TranslatorError(
                f"{name}: no utterance was translated ({ported.counts.summary()}); check that it "
                f"translates {recipe.source} to {recipe.target}, or leave it out"
            )
    return ports


def describe_translators(job: Job, ports: Ports) -> tuple[TranslatorResult, ...]:
    """What each translator kept and dropped, and its BLEU and chrF where dev has source texts."""
    sources = source_dev_texts(job.inputs)
    described = in_threads(
        lambda each: _describe(job, each, ports[each.name], sources), job.translators, len(ports)
    )
    return tuple(described)


def _describe(
    job: Job, translator: Translator, ported: Ported, sources: Sequence[str]
) -> TranslatorResult:
    dropped = tuple(
        DroppedRow(outcome.source.id, outcome.source.text, outcome.fault)
        for outcome in ported.outcomes
        if outcome.fault and not outcome.versions
    )
    quality = _quality(job, translator, sources) if sources else ()
    return TranslatorResult(translator.name, ported.counts, dropped, *quality)


def _quality(job: Job, translator: Translator, sources: Sequence[str]) -> tuple[float, ...]:
    try:
        translations = translator.translate(sources)
    except TranslatorError as error:
        # A file of translations usually covers the training corpus alone.
        job.note(f"{translator.name} has no BLEU, as it did not translate dev: {error}")
        return ()
    references = [row.text for row in job.inputs.dev]
    scores = bleu_chrf(translations, references, job.recipe.target, lowercase=True)
    return scores.bleu, scores.chrf
