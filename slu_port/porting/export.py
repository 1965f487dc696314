"""The last stage: the ported data, the project, the language model and the sheets."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from slu_port.assistants.choosing import Choice, choose_examples
from slu_port.core.corpus import Corpus
from slu_port.core.extras import installed
from slu_port.core.held_out import list_intents, list_labels
from slu_port.core.rows import Origin, Row, Use, group_rows, make_given_rows, rows_by, rows_for
from slu_port.core.utterance import Utterance
from slu_port.formats.cells import Languages
from slu_port.formats.registry import FORMATS, write_corpus
from slu_port.porting.inputs import Job
from slu_port.porting.project import OUTPUT_NAMES, drop_unchanged_names, write_project
from slu_port.porting.results import LanguageModelResult, ProjectResult
from slu_port.porting.table import choose_drafts, hold_drafts, rank_translators
from slu_port.porting.train import Models, port_lists, waits_for_final_fit
from slu_port.review.dev import DEV_SHEET_NAME, stage_dev_sheet
from slu_port.review.verdicts import Review
from slu_port.search.strategies import Subset
from slu_port.speech.language_model import WrittenLm, add_to_model, write_language_model
from slu_port.speech.listener import LM_NAME
from slu_port.speech.subsets import SUBSETS_NAME, save_subsets

_MODEL, _ROWS = "model", "train.jsonl"


class Exported(NamedTuple):
    """What was written besides the model. Only the dev sheet needs no translator."""

    dev_sheet: str | None
    review_sheet: str | None = None
    row_count: int = 0
    language_model: LanguageModelResult | None = None
    project: ProjectResult | None = None


def list_outputs(job: Job) -> list[str]:
    """List the files and folders that `export` may replace. The sheets find free names instead."""
    native = _find_native_format(job)
    names = [
        _MODEL,
        _ROWS,
        LM_NAME,
        SUBSETS_NAME,
        *([FORMATS[native].native_name] if native else ()),
    ]
    return [*names, *OUTPUT_NAMES, *job.inputs.project.outputs] if job.inputs.project else names


def export(
    job: Job, table: Sequence[Row], models: Models, review: Review, out: Path, staged: Path
) -> Exported:
    """Write into `staged` what will move to `out`."""
    inputs = job.inputs
    models.chosen.save(staged / _MODEL)
    if not job.translators:
        review.write(staged)
        return Exported(_write_dev_sheet(job, [], out, staged))
    # A model that translates its input learned from none of the translators, and then all count.
    names = tuple(name for name in job.names if name in models.results[0].translators) or job.names
    language_model = _write_language_model(job, table, staged)
    if inputs.dev:
        save_subsets(
            staged / SUBSETS_NAME,
            rows_for(Use.FIT, table),
            job.settings.learners.values(),
            job.recipe.target,
        )
    row_count = _write_learned_rows(job, table, names, staged)
    table = hold_drafts(table, review.list_earlier_drafts())
    _write_native_corpus(job, table, names, staged)
    ranking = rank_translators(rows_for(Use.EXPORT, table), job.translators)
    # An example that is outside every translator's sample is no one's to review.
    asked = {row.original.id for row in table if row.origin != Origin.SOURCE}
    items = [item for item in review.items if item.kind != "utterance" or item.source.id in asked]
    drafts, project = choose_drafts(items, table, ranking, job.recipe.target), None
    examples = [row.utterance for row in drafts.values() if row and row.kind == "utterance"]
    dev_sheet = _write_dev_sheet(job, examples, out, staged)
    if inputs.project:
        project = write_project(inputs.project, table, drafts, job.settings.transfer, staged)
    review.ask_about(drop_unchanged_names(drafts) if project else drafts)
    return Exported(dev_sheet, review.write(staged), row_count, language_model, project)


def _write_learned_rows(job: Job, table: Sequence[Row], names: Subset, staged: Path) -> int:
    groups = group_rows(rows_by(rows_for(Use.FINAL_FIT, table), names))
    rows = [row for group in groups for row in group.utterances]
    if job.recipe.preset != "paper":
        rows = list(dict.fromkeys(rows))
    write_corpus(rows, staged / _ROWS)
    if lost := _name_labels(job.inputs.train) - _name_labels(rows):
        job.warn(
            f"No example survived of {', '.join(sorted(lost))}; correct one in the review sheet."
        )
    return len(rows)


def _write_native_corpus(job: Job, table: Sequence[Row], names: Subset, staged: Path) -> None:
    """Write the trusted rows in the format that came in."""
    inputs = job.inputs
    if format := _find_native_format(job):
        choice = choose_examples(rows_for(Use.EXPORT, table))
        if not inputs.project:  # a project's own account says the same
            _report_choice(job, choice, FORMATS[format].native_name)
        trusted = (row.utterance for row in choice.rows)
        own = tuple(row if inputs.had_ids else replace(row, id=None) for row in trusted)
        native = Corpus(own, job.recipe.target, port_lists(job, table, names))
        for loss in write_corpus(native, staged / FORMATS[format].native_name, format=format):
            job.note(loss)


def _report_choice(job: Job, choice: Choice, name: str) -> None:
    if reasons := [f"{count:,} {reason}" for reason, count in choice.left_out.most_common()]:
        job.note(f"Source examples left out of {name}: {', '.join(reasons)}.")
    if rows := [row for row in choice.rows if row.language != job.recipe.target]:
        job.warn(
            f"For want of a usable translation, {name} keeps {len(rows):,} examples in the old "
            f'language, such as "{rows[0].text}"; correct them in the review sheet.'
        )


def _find_native_format(job: Job) -> str | None:
    format = job.inputs.train.format
    return format if format in FORMATS and format != "jsonl" else None


def _name_labels(rows: Sequence[Utterance]) -> set[str]:
    intents = {f"the intent {name}" for name in list_intents(rows)}
    return intents | {f"the label {name}" for name in list_labels(rows)}


def _write_language_model(job: Job, table: Sequence[Row], staged: Path) -> LanguageModelResult:
    """Write the language model beside the model for other recognizers, and inside it for ours."""
    inputs = job.inputs

    def write(use: Use, names: Subset, dev: list[str]) -> WrittenLm:
        rows = rows_by((row for row in table if use in row.use), names)
        return write_language_model(
            [*rows, *make_given_rows(inputs.extra, job.recipe.target)],
            staged / LM_NAME,
            language=job.recipe.target,
            settings=job.settings.lm,
            translators=names,
            resources=port_lists(job, table, names),
            dev=dev,
            test=inputs.test.texts,
            logs=inputs.unlabelled.texts,
            general=inputs.general_text.texts,
            strategy=job.settings.search.strategy,
        )

    written = write(Use.FIT, job.names, inputs.dev.texts)
    # Like the model, it learns the rows that a dev sheet rewrote once dev has been scored.
    final = write(Use.FINAL_FIT, written.chosen, []) if waits_for_final_fit(table) else written
    add_to_model(staged / LM_NAME, staged / _MODEL)
    if (inputs.dev or inputs.test) and not installed("kenlm"):
        job.note("kenlm is not installed, so the perplexity of lm.arpa was not measured.")
    measured = (p.value if p else None for p in (written.dev_perplexity, final.test_perplexity))
    return LanguageModelResult(written.chosen, job.settings.lm.order, written.search, *measured)


def _write_dev_sheet(job: Job, drafts: list[Utterance], out: Path, staged: Path) -> str | None:
    if job.inputs.dev:
        return None
    languages = Languages(job.recipe.source, job.recipe.target)
    stage_dev_sheet(staged, out, job.inputs.train, languages, drafts)
    is_there = any((folder / DEV_SHEET_NAME).exists() for folder in (staged, out))
    return DEV_SHEET_NAME if is_there else None
