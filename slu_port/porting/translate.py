"""The first stage: every translator's versions of each utterance, with their labels."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from slu_port.core.corpus import Resources
from slu_port.core.errors import TranslatorError
from slu_port.core.threads import map_in_threads
from slu_port.core.versions import Version, Versions
from slu_port.formats.values import with_canonical_values
from slu_port.lang.identifying import check_language
from slu_port.metrics.translation import bleu_chrf
from slu_port.models.training import Trained
from slu_port.porting.inputs import Ids
from slu_port.porting.job import Job
from slu_port.porting.results import DroppedRow, TranslatorResult
from slu_port.search.strategies import Subset
from slu_port.transfer.corpus import transfer_corpus
from slu_port.transfer.ported import Outcome, Ported
from slu_port.transfer.resources import port_resources
from slu_port.translators.protocol import Translator

logger = logging.getLogger(__name__)

_UNREAD_TRUST = 1e-3


class PortedCorpus(NamedTuple):
    """The corpus in the new language. Each stage up to the search gives a better one."""

    utterances: Sequence[Versions]
    """One for each row of the source, in order."""
    ports: Mapping[str, Ported]
    """What each translator kept and dropped, and its sentences and listed values."""
    teacher: Trained | None = None
    """The neural model of the source alone."""
    read: frozenset[str] | None = None
    """The translations whose states the encoder has. The neural model reads these first."""
    reviewed_rows: Ids = frozenset()
    reviewed_values: Mapping[str, Sequence[str]] = {}

    def learned(self, job: Job, kind: str = "", *, final: bool = False) -> list[Versions]:
        """What a kind of model may learn from. What a dev sheet rewrote waits for the `final` fit.

        Rows from a reviewer or a table of translations are the user's, and so may not repeat a
        held-out one.
        """
        inputs, read, given = job.inputs, self.read if kind == "neural" else None, job.given
        withheld = inputs.unseen if final else inputs.unseen | inputs.rewritten

        def targets(versions: Versions) -> Iterator[Version]:
            for each in versions.targets:
                if each.translator in given and each.row.text in inputs.held_out:
                    continue
                is_unread = read is not None and each.translator and each.row.text not in read
                yield replace(each, trust=each.trust * _UNREAD_TRUST) if is_unread else each

        return [
            Versions(each.source, tuple(targets(each)))
            for row, each in zip(inputs.train, self.utterances, strict=True)
            if row.id not in withheld
        ]

    def sentences(self, job: Job, *, final: bool = False) -> dict[str, list[str]]:
        """Each translator's whole-sentence translations of the learned rows, or the reviewer's."""
        learned = {each.source.id: each for each in self.learned(job, final=final) if each.source}

        given = job.given

        def said(name: str, outcome: Outcome, sentence: str) -> list[str]:
            if (versions := learned.get(outcome.source.id)) is None:
                return []
            if outcome.source.id in self.reviewed_rows:
                return [row.text for row in versions.rows]
            is_held_out = name in given and sentence in job.inputs.held_out
            return [sentence] if sentence and not is_held_out else []

        return {
            name: [
                t
                for pair in zip(port.outcomes, port.sentences, strict=True)
                for t in said(name, *pair)
            ]
            for name, port in self.ports.items()
        }

    def ranking(self) -> list[str]:
        """The translators, from the one whose versions are most trusted."""
        totals = dict.fromkeys(self.ports, 0.0)
        for each in self.utterances:
            best = {v.translator: v.trust for v in reversed(each.targets) if v.translator}
            for name, trust in best.items():
                totals[name] += trust
        return sorted(totals, key=lambda name: -totals[name])

    def resources(self, job: Job, names: Subset) -> Resources:
        """The value lists as these translators say them; with none, as the source does."""
        if not names:
            return job.inputs.train.resources
        ports = [self.ports[name] for name in names]
        return port_resources(
            job.inputs.train, ports, job.settings.transfer, reviewed=self.reviewed_values
        )


def translate(job: Job) -> PortedCorpus:
    """With no translator, each utterance has only its source."""
    recipe, train = job.recipe, job.inputs.train
    ports: dict[str, Ported] = {}
    if job.translators:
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
        if name in job.given:
            check_language(ported.sentences, recipe.target, name)
            if note := job.inputs.held_out.kept([row.text for row in ported.best], name)[1]:
                job.note(note)
    utterances = [
        Versions(row, tuple(v for port in ports.values() for v in port.outcomes[n].versions))
        for n, row in enumerate(with_canonical_values(train, train.resources))
    ]
    return PortedCorpus(utterances, ports)


def describe_translators(job: Job, ported: PortedCorpus) -> tuple[TranslatorResult, ...]:
    """What each translator kept and dropped, and its BLEU and chrF where dev has source texts."""
    sources = job.inputs.dev_in_source

    def describe(translator: Translator) -> TranslatorResult:
        own = ported.ports[translator.name]
        dropped = tuple(
            DroppedRow(outcome.source.id, outcome.source.text, outcome.fault)
            for outcome in own.outcomes
            if outcome.fault and not outcome.versions
        )
        quality = _quality(job, translator, sources) if sources else ()
        return TranslatorResult(translator.name, own.counts, dropped, *quality)

    return tuple(map_in_threads(describe, job.translators, len(job.translators)))


def _quality(job: Job, translator: Translator, sources: Sequence[str]) -> tuple[float, ...]:
    try:
        translations = translator.translate(sources)
    except TranslatorError as error:
        # A file of translations usually covers the training corpus alone.
        job.note(f"{translator.name} has no BLEU, as it did not translate dev: {error}")
        return ()
    scores = bleu_chrf(translations, job.inputs.dev.texts, job.recipe.target, lowercase=True)
    return scores.bleu, scores.chrf
