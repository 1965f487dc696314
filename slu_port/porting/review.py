"""The third stage: what a speaker said about the translations takes their place."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from slu_port.core.utterance import Utterance
from slu_port.core.versions import Version, Versions
from slu_port.formats.sheets.folder import Languages
from slu_port.formats.sheets.items import Item
from slu_port.formats.sheets.loop import Review, read_review
from slu_port.porting.job import Job
from slu_port.porting.project import drafted_items, review_items
from slu_port.porting.translate import PortedCorpus
from slu_port.translators.shield import shielded


def open_review(job: Job, out: Path) -> Review:
    """The sheets in the port's folder. Their faults, and a folder of another pair, are refused."""
    train = job.inputs.train
    items = [*_texts(job), *(Item("utterance", row) for row in train)]
    languages = Languages(job.recipe.source, job.recipe.target)
    review = read_review(out, languages, items, train.resources.closed_labels)
    for note in review.notes:
        job.note(note)
    return review


def reviewed(job: Job, ported: PortedCorpus, review: Review) -> PortedCorpus:
    """A verdict replaces every translator's version. A rejected row is left with none."""

    def judged(row: Utterance, versions: Versions) -> Versions:
        if (verdict := review.verdict(Item("utterance", row))) is None:
            return versions
        targets = (Version(each, verdict.decision, 1.0) for each in verdict.rows)
        return Versions(versions.source, tuple(targets))

    values = {
        item.source.text: [row.text for row in verdict.rows]
        for item in _texts(job)
        if item.kind == "synonym" and (verdict := review.verdict(item))
    }
    utterances = list(map(judged, job.inputs.train, ported.utterances))
    pairs = zip(job.inputs.train, utterances, ported.utterances, strict=True)
    verdicts = {row.id: now.rows for row, now, before in pairs if now is not before}
    typed = [row.text for rows in verdicts.values() for row in rows]
    if note := job.inputs.held_out.kept(typed, "the review sheets")[1]:
        job.note(note)
    return ported._replace(
        utterances=utterances, reviewed_rows=frozenset(verdicts), reviewed_values=values
    )


def drafted_texts(job: Job, ported: PortedCorpus) -> list[Item]:
    """The responses and synonyms, each as the most trusted translator says it."""
    recipe, inputs, names = job.recipe, job.inputs, ported.ranking()
    if inputs.project:
        responses = [each.text for each in inputs.project.texts]
        shield = job.settings.transfer.shield(inputs.train, recipe.source, recipe.target, responses)
        translators = sorted(job.translators, key=lambda each: names.index(each.name))
        return drafted_items(inputs.project, [shielded(each, shield) for each in translators])

    def drafted(item: Item) -> Item:
        for name in names:
            if text := ported.ports[name].values.get(item.source.text):
                return replace(item, draft=Utterance(text=text), translator=name)
        return item

    return list(map(drafted, _texts(job)))


def drafted_utterances(job: Job, ported: PortedCorpus) -> Iterator[Item]:
    """Each row with its most trusted version, which is the one that would be exported."""
    for row, versions in zip(job.inputs.train, ported.utterances, strict=True):
        if best := max(versions.targets, key=lambda version: version.trust, default=None):
            yield Item("utterance", row, "", best.row, best.trust, best.translator)
        else:
            yield Item("utterance", row)


def _texts(job: Job) -> list[Item]:
    if job.inputs.project:
        return review_items(job.inputs.project)
    return [
        Item("synonym", Utterance(text=way), value)
        for value, ways in job.inputs.train.resources.synonyms.items()
        for way in dict.fromkeys((value, *ways))
        if any(map(str.isalpha, way))
    ]
