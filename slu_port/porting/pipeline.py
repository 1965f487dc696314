"""A port from start to finish.

`run_port` lists the stages. The first three, which are in this file, build the table of rows:
`translate`, `teach` and `apply_review`. The others only read it, in `train.py` and `export.py`.
"""

import dataclasses
import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from msgspec.structs import replace

from slu_port.core.cache import fingerprint
from slu_port.core.corpus import Corpus
from slu_port.core.errors import OutputError, SettingsError, TranslatorError
from slu_port.core.rows import Origin, Row, Use, group_rows, rows_for
from slu_port.core.threads import map_in_threads
from slu_port.core.utterance import Utterance
from slu_port.core.written import check_output, is_ours
from slu_port.formats.cells import Languages
from slu_port.lang.identifying import check_language
from slu_port.metrics.translation import bleu_chrf
from slu_port.models.examples import TrainingData
from slu_port.models.kinds import TEACHER
from slu_port.models.neural.encoder import keeping_states, open_encoder
from slu_port.models.neural.learner import keep_most_trusted
from slu_port.models.training import train_model
from slu_port.models.tuning import Trained
from slu_port.porting.export import export, list_outputs
from slu_port.porting.inputs import Job, choose_kinds
from slu_port.porting.project import list_project_items, translate_project
from slu_port.porting.results import (
    DroppedRow,
    Results,
    ReviewResult,
    Searches,
    Sizes,
    TranslatorResult,
)
from slu_port.porting.table import apply_verdicts, list_approved, withhold_repeats
from slu_port.porting.train import port_lists, search_translators, train
from slu_port.review.inheritance import Inheritance
from slu_port.review.items import Item, Verdict
from slu_port.review.verdicts import Review
from slu_port.search.workers import Workers, open_workers
from slu_port.speech.language_model import search_language_model
from slu_port.transfer.corpus import report_translated_names, transfer_corpus
from slu_port.transfer.edges import follow_parses
from slu_port.transfer.outcomes import count_outcomes, find_best_row, find_first_fault
from slu_port.transfer.responses import list_cautions
from slu_port.transfer.trust import list_fluent, read_meanings, weigh_rows
from slu_port.translators.engine import Translator
from slu_port.values.quantities import Quantities

logger = logging.getLogger(__name__)


def run_port(job: Job, review: Review, out: Path, staged: Path) -> Results:
    """Write into `staged` all of the port but its results, which are given back."""
    job = choose_kinds(job)
    with keeping_states():
        with _open_search_workers(job) as workers:
            table = translate(job)
            table += _translate_project_texts(job, review)
            translators, translated_names = _describe_translators(job, table)
            table, teacher = teach(job, table)
            job, table = apply_review(job, table, review)
            searches = search_translators(job, table, workers)
        models = train(job, table, teacher, searches)
    getattr(models.chosen, "quantities", Quantities()).report()
    exported = export(job, table, models, review, out, staged)

    recipe, inputs = job.recipe, job.inputs
    learned = len(inputs.train) - len(inputs.uses)
    return Results(
        name=out.resolve().name,
        source=recipe.source,
        target=recipe.target,
        preset=recipe.preset,
        measure=job.measure,
        sizes=Sizes(learned, exported.row_count, len(inputs.dev), len(inputs.test)),
        chosen=models.results[0],
        models=models.results,
        source_models=models.in_source_language,
        source_alone=models.source_alone,
        translators=translators,
        searches=searches,
        language_model=exported.language_model,
        mistakes=models.mistakes,
        project=exported.project,
        review=ReviewResult(exported.review_sheet, *review.count_changes()),
        missed=job.missed,
        held_out=inputs.left_out,
        translated_names=translated_names,
        dev_sheet=exported.dev_sheet,
        warnings=tuple(job.warnings),
        notes=tuple(job.notes),
    )


def run_search(job: Job) -> Searches:
    """Run only the subset searches. They are kept, so a port that follows does not repeat them."""
    if not job.inputs.dev:
        raise SettingsError("a search compares subsets on a dev set; add --dev")
    review = open_review(job, Path(job.recipe.out)) if job.recipe.out else None
    job = choose_kinds(dataclasses.replace(job, inputs=job.inputs._replace(test=Corpus(()))))
    if not job.translators:
        raise SettingsError(f"a search compares translators, and {job.why_no_translator}")
    with keeping_states(), _open_search_workers(job) as workers:
        table, _ = teach(job, translate(job))
        job, table = apply_review(job, table, review)
        searches = search_translators(job, table, workers)
    language_model = search_language_model(
        [row for row in table if Use.FIT in row.use],
        job.names,
        job.inputs.dev.texts,
        language=job.recipe.target,
        settings=job.settings.lm,
        strategy=job.settings.search.strategy,
    )
    return Searches(searches, language_model)


def _open_search_workers(job: Job) -> AbstractContextManager[Workers]:
    """Open the workers before anything is translated, so that a silent cluster is found early."""
    return open_workers(job.settings.search, len(job.translators) * bool(job.inputs.dev))


def check_out(job: Job, out: Path, besides: Iterable[str]) -> None:
    """Refuse, before any work, to replace an input or a file of the user's."""
    names, root = [*list_outputs(job), *besides], out.resolve()
    for path in job.recipe.input_paths():
        inside = (
            path.resolve().relative_to(root).parts if path.resolve().is_relative_to(root) else ()
        )
        # What an earlier port wrote, and this one does not, is removed.
        if inside and (inside[0] in names or is_ours(root / inside[0])):
            raise OutputError(
                f"{path}: this input would be replaced; copy it, or choose another --out"
            )
    check_output(out, names)


def open_review(job: Job, out: Path) -> Review:
    """Read the catalogue and the sheets. Faults, and a folder of another pair, are refused."""
    items = [*_list_texts(job), *(Item("utterance", row) for row in job.inputs.train)]
    train, project = job.inputs.train, job.inputs.project
    lists = dataclasses.replace(train.resources, passthrough={})
    rewrites = job.inputs.dev.utterances if job.inputs.dev_is_rewritten else ()
    own = job.settings.transfer
    terms = own.keep, own.replace, own.keep_words, own.glossary
    source = fingerprint(
        train.utterances, lists, project and project.fingerprint(), rewrites, terms
    )
    review = Review(out, Languages(job.recipe.source, job.recipe.target), items, source)
    for note in review.notes:
        job.note(note)
    return review


def _list_texts(job: Job) -> list[Item]:
    """List a project's responses and values or, for a plain corpus, its synonyms."""
    if job.inputs.project:
        return list_project_items(job.inputs.project)
    return [
        Item("synonym", Utterance(text=way), value)
        for value, ways in job.inputs.train.resources.synonyms.items()
        for way in dict.fromkeys((value, *ways))
        if any(map(str.isalpha, way))
    ]


def translate(job: Job) -> list[Row]:
    """Make the table: the source rows, and each translator's rows with their labels."""
    recipe, inputs = job.recipe, job.inputs
    if job.translators:
        logger.info(
            "Translating %s utterances with %s", f"{len(inputs.train):,}", ", ".join(job.names)
        )
    table = transfer_corpus(
        inputs.train, job.translators, recipe.source, recipe.target, job.settings.transfer
    )
    for name in job.names:
        _check_translator(job, name, outcomes := _list_outcomes(name, table))
        if len(outcomes) < len(inputs.train):
            # With no other translator, the rest are in no output.
            (job.warn if all(each.route.is_slow for each in job.translators) else job.note)(
                f"{name} was given {len(outcomes):,} of the {len(inputs.train):,} examples, as it "
                "is slow; --sample 0 gives it all of them."
            )

    def limit_use(row: Row) -> Row:
        if row.kind == "synonym":  # a project's own values are translated with its responses
            return row if inputs.project else replace(row, use=Use.ALL)
        use = inputs.uses.get(row.original.id)
        return row if use is None else replace(row, use=use)

    return withhold_repeats(map(limit_use, table), inputs.held_out)


def _list_outcomes(name: str, table: Iterable[Row]) -> list[tuple[Row, ...]]:
    own = (row for row in table if row.translator == name and row.kind in ("utterance", "sentence"))
    return [group.rows for group in group_rows(own)]


def _check_translator(job: Job, name: str, outcomes: Sequence[Sequence[Row]]) -> None:
    best, summary = (
        list(filter(None, map(find_best_row, outcomes))),
        count_outcomes(outcomes).summary(),
    )
    logger.info("%s: %s", name, summary)
    if not best:
        raise TranslatorError(
            f"{name}: no utterance was translated ({summary}); check that it "
            f"translates {job.recipe.source} to {job.recipe.target}, or leave it out"
        )
    if best[0].origin == Origin.TABLE:
        check_language([outcome[0].text for outcome in outcomes], job.recipe.target, name)
        if note := job.inputs.held_out.kept([row.text for row in best], name)[1]:
            job.note(note)


def _translate_project_texts(job: Job, review: Review) -> list[Row]:
    recipe, project, brief = job.recipe, job.inputs.project, job.settings.responses
    if not project and (brief.formality or brief.style):
        job.warn("--formality and --style are for responses, and this corpus has none.")
    if not (project and job.translators):
        return []
    responses = [each.text for each in project.texts if each.kind == "response"]
    shield = job.settings.transfer.learn_shield(
        job.inputs.train, recipe.source, recipe.target, responses
    )
    brief = brief._replace(approved=list_approved(review.verdicts()))
    if brief.approved.keys() < {text.strip() for text in responses}:
        for caution in list_cautions(job.translators, brief):
            job.warn(caution)
    translators = [each.with_shield(shield) for each in job.translators]
    encoder = open_encoder(job.encoder) if job.has_teacher else None
    return translate_project(project, translators, brief, encoder)


def _describe_translators(
    job: Job, table: Sequence[Row]
) -> tuple[tuple[TranslatorResult, ...], tuple[str, ...]]:
    """Give what each translator kept and dropped, and the name-like words that were translated."""
    outcomes = {name: _list_outcomes(name, table) for name in job.names}

    def describe(translator: Translator) -> TranslatorResult:
        own = outcomes[translator.name]
        dropped = tuple(
            DroppedRow(outcome[0].original.id, outcome[0].original.text, fault)
            for outcome in own
            if not find_best_row(outcome) and (fault := find_first_fault(outcome))
        )
        quality = _measure_quality(job, translator)
        return TranslatorResult(translator.name, count_outcomes(own), dropped, *quality)

    shield = job.settings.transfer.learn_shield(
        job.inputs.train, job.recipe.source, job.recipe.target
    )
    best = (row for own in outcomes.values() for row in map(find_best_row, own) if row)
    names = tuple(name.word for name in report_translated_names(shield, best))
    return tuple(map_in_threads(describe, job.translators, len(job.translators))), names


def _measure_quality(job: Job, translator: Translator) -> tuple[float, ...]:
    """Measure BLEU and chrF on dev, if its rows were given in the source language too."""
    if not job.inputs.dev_in_source:
        return ()
    try:
        translations = translator.translate(job.inputs.dev_in_source)
    except TranslatorError as error:
        # A file of translations usually covers the training corpus alone.
        job.note(f"{translator.name} has no BLEU, as it did not translate dev: {error}")
        return ()
    scores = bleu_chrf(translations, job.inputs.dev.texts, job.recipe.target, lowercase=True)
    return scores.bleu, scores.chrf


def teach(job: Job, table: list[Row]) -> tuple[list[Row], Trained | None]:
    """Set each translation's trust, and mend its edges, by a neural model of the source alone.

    That model, the teacher, is given back too. Without the encoder there is none, and trust rests
    on the words alone.
    """
    if job.recipe.preset == "paper":
        return table, None
    fluent = list_fluent(job.translators)
    verbatim = job.settings.transfer.verbatim
    by_spelling = weigh_rows(table, {}, fluent=fluent, verbatim=verbatim)
    if not job.has_teacher:
        return by_spelling, None

    logger.info("Training %s on the source alone", TEACHER)
    sources = [row for row in rows_for(Use.FIT, table) if row.origin == Origin.SOURCE]
    data = TrainingData(sources, job.recipe.target, job.inputs.train.resources)
    teacher = train_model(data, job.settings.learners[TEACHER], dev=job.inputs.dev, keep=True)
    if job.translators:
        logger.info("Checking the translations against it")
    likeliest = keep_most_trusted(group_rows(rows_for(Use.EXPORT, by_spelling)))
    meanings = read_meanings(
        [r for each in likeliest for r in each.rows], teacher.model.embed, teacher.model.parse
    )
    parses = {text: meaning.parse for (_, text), meaning in meanings.items() if meaning.parse}
    table = weigh_rows(table, meanings, fluent=fluent, verbatim=verbatim)
    table = follow_parses(table, parses, verbatim)
    return [replace(row, is_encoded=True) if row.text in parses else row for row in table], teacher


def apply_review(job: Job, table: list[Row], review: Review | None) -> tuple[Job, list[Row]]:
    """Add what speakers wrote in the sheets, with the values and roles that it inherits.

    Their dev and test rows go into the job. Those of dev also go into the table, for the project.
    """
    inputs, target = job.inputs, job.recipe.target
    verdicts = review.verdicts() if review else {}
    examples = {item: verdict for item, verdict in verdicts.items() if item.kind == "utterance"}
    table = apply_verdicts(table, {i: v for i, v in verdicts.items() if i not in examples}, target)
    typed = [row.text for verdict in examples.values() for row in verdict.rows]
    if note := inputs.held_out.kept(typed, "the review")[1]:
        job.note(note)
    if not (examples or inputs.sheet_sources):
        return job, table

    complete = _inherit(job, table, examples)

    def complete_verdict(verdict: Verdict) -> Verdict:
        return verdict._replace(rows=tuple(complete[verdict.place, row] for row in verdict.rows))

    def complete_sheet(sheet: Corpus) -> Corpus:
        rows = (complete.get((sheet.place(n), row), row) for n, row in enumerate(sheet))
        return dataclasses.replace(sheet, utterances=tuple(rows))

    table = apply_verdicts(table, {i: complete_verdict(v) for i, v in examples.items()}, target)
    dev, test = complete_sheet(inputs.dev), complete_sheet(inputs.test)
    table += [Row(each, target, use=Use.EXPORT) for each in dev if inputs.dev_is_rewritten]
    job = dataclasses.replace(job, inputs=inputs._replace(dev=dev, test=test))
    return job, withhold_repeats(table, inputs.held_out)


def _inherit(
    job: Job, table: Sequence[Row], verdicts: Mapping[Item, Verdict]
) -> dict[tuple[str, Utterance], Utterance]:
    """Complete each row that a speaker typed. The result is by its place and the row as typed."""
    inputs, synonyms = job.inputs, port_lists(job, table, job.names).synonyms
    inheritance = Inheritance(table, synonyms, job.recipe.target, job.settings.transfer.replace)
    sources = {row.original.id: row.original for row in table if row.origin == Origin.SOURCE}
    typed = {(v.place, row): sources[i.source.id] for i, v in verdicts.items() for row in v.rows}
    for sheet in (inputs.dev, inputs.test):
        for place, row in zip(sheet.places, sheet, strict=False):
            if source := inputs.sheet_sources.get(place):
                typed[place, row] = sources[source.id]
    for (_, row), source in typed.items():
        inheritance.add_row(row, source, is_draft=False)
    for item, verdict in verdicts.items():
        if verdict.draft:
            inheritance.add_row(verdict.draft, sources[item.source.id], is_draft=True)
    complete, doubts = inheritance.complete_all(typed)
    for doubt in doubts:
        job.warn(doubt)
    return complete
