"""The third stage: what a speaker said about the translations takes their place."""

import dataclasses
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from slu_port.core.corpus import Corpus
from slu_port.core.utterance import Utterance
from slu_port.core.versions import Version, Versions
from slu_port.formats.cells import Faults, Languages
from slu_port.porting.job import Job
from slu_port.porting.project import drafted_items, review_items
from slu_port.porting.translate import PortedCorpus
from slu_port.review.inheritance import Inheritance
from slu_port.review.items import Item, Verdict
from slu_port.review.loop import Review, read_review
from slu_port.translators.shield import add_shield


def open_review(job: Job, out: Path) -> Review:
    """The sheets in the port's folder. Their faults, and a folder of another pair, are refused."""
    train = job.inputs.train
    items = [*_texts(job), *(Item("utterance", row) for row in train)]
    languages = Languages(job.recipe.source, job.recipe.target)
    review = read_review(out, languages, items)
    for note in review.notes:
        job.note(note)
    return review


def reviewed(job: Job, ported: PortedCorpus, review: Review | None) -> tuple[Job, PortedCorpus]:
    """Speakers' rows, with the values and roles that they inherit.

    Those of a dev or test sheet go into the job. A verdict replaces every translator's version,
    and a rejected row is left with none.
    """
    inputs, judged = job.inputs, review.verdict if review else lambda item: None
    values = {
        item.source.text: [row.text for row in verdict.rows]
        for item in _texts(job)
        if item.kind == "synonym" and (verdict := judged(item))
    }
    verdicts = {row.id: found for row in inputs.train if (found := judged(Item("utterance", row)))}
    typed = [row.text for verdict in verdicts.values() for row in verdict.rows]
    if note := inputs.held_out.kept(typed, "the review sheets")[1]:
        job.note(note)
    ported = ported._replace(reviewed_rows=frozenset(verdicts), reviewed_values=values)
    if not (verdicts or inputs.sheet_sources):
        return job, ported

    complete = _inherit(job, ported, verdicts)

    def with_verdict(row: Utterance, versions: Versions) -> Versions:
        if (verdict := verdicts.get(row.id)) is None:
            return versions
        rows = (complete[verdict.place, each] for each in verdict.rows)
        return Versions(versions.source, tuple(Version(r, verdict.decision, 1.0) for r in rows))

    def completed(sheet: Corpus) -> Corpus:
        rows = (complete.get((sheet.place(n), row), row) for n, row in enumerate(sheet))
        return dataclasses.replace(sheet, utterances=tuple(rows))

    dev, test, rewrites = map(completed, (inputs.dev, inputs.test, inputs.rewrites))
    job = dataclasses.replace(job, inputs=inputs._replace(dev=dev, test=test, rewrites=rewrites))
    return job, ported._replace(utterances=list(map(with_verdict, inputs.train, ported.utterances)))


def _inherit(
    job: Job, ported: PortedCorpus, verdicts: Mapping[str | int | None, Verdict]
) -> dict[tuple[str, Utterance], Utterance]:
    """Each row that a speaker typed, by its place and itself, with what it inherits."""
    inputs, synonyms = job.inputs, ported.resources(job, tuple(ported.ports)).synonyms
    replaced = job.settings.transfer.replace
    inheritance = Inheritance(ported.utterances, synonyms, job.recipe.target, replaced)
    sources = {each.source.id: each.source for each in ported.utterances if each.source}
    typed = {(v.place, row): sources[id] for id, v in verdicts.items() for row in v.rows}
    for sheet in (inputs.dev, inputs.test):
        for place, row in zip(sheet.places, sheet, strict=False):
            if source := inputs.sheet_sources.get(place):
                typed[place, row] = sources[source.id]
    for (_, row), source in typed.items():
        inheritance.add_row(row, source, is_draft=False)
    for id, verdict in verdicts.items():
        if verdict.draft:
            inheritance.add_row(verdict.draft, sources[id], is_draft=True)
    complete, faults = {}, Faults()
    for (place, row), source in typed.items():
        with faults.noted():
            complete[place, row] = inheritance.complete(row, source, place)
    faults.refuse()
    if inheritance.unvalued:
        job.warn(
            "These words are no known translation of their source's value, so they stand for "
            f"themselves: {', '.join(dict.fromkeys(inheritance.unvalued))}. Where they do mean it, "
            "type the value in the sheet, as in [words](label:value)."
        )
    if inheritance.by_stem:
        job.warn(
            "These words differ from a known translation in their ending only, and get its value: "
            f"{', '.join(dict.fromkeys(inheritance.by_stem))}. Where they mean something else, "
            "type their own value in the sheet."
        )
    return complete


def drafted_texts(job: Job, ported: PortedCorpus) -> list[Item]:
    """The responses and synonyms, each as the most trusted translator says it."""
    recipe, inputs, names = job.recipe, job.inputs, ported.ranking()
    if inputs.project:
        responses = [each.text for each in inputs.project.texts if each.kind == "response"]
        shield = job.settings.transfer.shield(inputs.train, recipe.source, recipe.target, responses)
        translators = sorted(job.translators, key=lambda each: names.index(each.name))
        return drafted_items(inputs.project, [add_shield(each, shield) for each in translators])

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
