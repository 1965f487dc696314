"""The training data that a subset of the translators makes together."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from slu_port.core.corpus import Corpus
from slu_port.core.tokens import normalise
from slu_port.core.utterance import Utterance
from slu_port.core.versions import Version
from slu_port.porting.job import Job
from slu_port.porting.translation import Ports
from slu_port.search.strategies import Subset
from slu_port.transfer.agreement import reconcile
from slu_port.transfer.ported import Outcome, Ported
from slu_port.transfer.resources import port_resources


def finish_ports(job: Job, ports: Ports, corrections: Sequence[Utterance]) -> Ports:
    """After the search, agreement between translators mends rows. The user has the last word."""
    agreed = ports if job.recipe.preset == "paper" else reconcile(ports)
    return with_corrections(agreed, corrections)


def with_corrections(ports: Ports, corrections: Sequence[Utterance]) -> Ports:
    """A corrected row takes the place of every translator's version of it."""
    versions: dict[object, tuple[Version, ...]] = defaultdict(tuple)
    for row in corrections:
        versions[row.id] += (Version(row, "correction", 1.0),)

    def corrected(ported: Ported) -> Ported:
        outcomes = (
            Outcome(each.source, versions[each.source.id]) if each.source.id in versions else each
            for each in ported.outcomes
        )
        return Ported(tuple(outcomes), (*ported.sentences, *(row.text for row in corrections)))

    return {name: corrected(ported) for name, ported in ports.items()} if corrections else ports


def training_corpus(job: Job, ports: Ports, names: Subset) -> Corpus:
    """Every version of every row, with the corpus's value lists in the target language."""
    translators = [translator for translator in job.translators if translator.name in names]
    resources = port_resources(job.inputs.train, translators, job.settings.transfer)
    rows = tuple(row for name in names for row in ports[name].rows)
    return Corpus(rows, job.recipe.target, resources)


def without_repeats(corpus: Corpus) -> Corpus:
    """Translators often agree to the letter; a reader needs each version once."""
    return dataclasses.replace(corpus, utterances=tuple(dict.fromkeys(corpus)))


def without_ids(corpus: Corpus) -> Corpus:
    """For a file whose rows had none."""
    return dataclasses.replace(corpus, utterances=tuple(replace(row, id=None) for row in corpus))


def one_reading_each(corpus: Corpus, ports: Iterable[Ported]) -> Corpus:
    """Each translator's best version of a row. Other tools object to two readings of one text."""
    best = (each.versions[0] for ported in ports for each in ported.outcomes if each.versions)
    by_text: dict[tuple[str, str | None], Version] = {}
    for version in best:
        key = normalise(version.row.text), version.row.intent
        if key not in by_text or version.trust > by_text[key].trust:
            by_text[key] = version
    return dataclasses.replace(corpus, utterances=tuple(each.row for each in by_text.values()))
