"""The last stage: the ported data, the project, the language model and the sheets."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from slu_port.core.corpus import Corpus
from slu_port.core.extras import installed
from slu_port.core.manifest import add_files
from slu_port.core.utterance import Utterance
from slu_port.core.versions import Versions
from slu_port.formats.cells import Languages
from slu_port.formats.registry import FORMATS
from slu_port.formats.writing import native_name, write_corpus
from slu_port.porting.job import Job
from slu_port.porting.lm_file import LM_NAME, WrittenLm, as_model_file, write_language_model
from slu_port.porting.project import OUTPUT_NAMES, ProjectResult, write_project
from slu_port.porting.results import LanguageModelResult
from slu_port.porting.review import drafted_texts, drafted_utterances
from slu_port.porting.train import Models
from slu_port.porting.translate import PortedCorpus
from slu_port.porting.trusted import Choice, choose
from slu_port.review.dev import DEV_SHEET_NAME, stage_dev_sheet
from slu_port.review.loop import Review
from slu_port.search.strategies import Subset
from slu_port.speech.subsets import SUBSETS_NAME, save_subsets

_MODEL, _ROWS = "model", "train.jsonl"


class Exported(NamedTuple):
    """What was written besides the model. Only the dev sheet needs no translator."""

    dev_sheet: str | None
    review_sheet: str | None = None
    row_count: int = 0
    language_model: LanguageModelResult | None = None
    project: ProjectResult | None = None


def output_names(job: Job) -> list[str]:
    """The files and folders that `export` may replace. The sheets find free names instead."""
    native = _native_format(job)
    names = [_MODEL, _ROWS, LM_NAME, SUBSETS_NAME, *([native_name(native)] if native else ())]
    return [*names, *OUTPUT_NAMES, *job.inputs.project.outputs] if job.inputs.project else names


def export(
    job: Job, ported: PortedCorpus, models: Models, review: Review, out: Path, staged: Path
) -> Exported:
    """Write into `staged` what will move to `out`."""
    inputs = job.inputs
    models.chosen.save(staged / _MODEL)
    if not job.translators:
        review.write(staged, [])
        return Exported(_dev_sheet(job, [], out, staged))
    # A model that translates its input learned from none of the translators, and then all count.
    names = tuple(n for n in ported.ports if n in models.results[0].translators) or (*ported.ports,)
    row_count = _write_corpora(job, ported, names, staged)
    language_model = _write_language_model(job, ported, staged)
    if inputs.dev:
        save_subsets(
            staged / SUBSETS_NAME, ported.learned(job), job.settings.model, job.recipe.target
        )
    texts, rows, project = drafted_texts(job, ported), list(drafted_utterances(job, ported)), None
    if inputs.project:
        transfer = job.settings.transfer
        project = write_project(
            inputs.project, ported.utterances, inputs.rewrites, texts, review, transfer, staged
        )
    dev_sheet = _dev_sheet(job, [item.draft for item in rows if item.draft], out, staged)
    review_sheet = review.write(staged, [*texts, *rows])
    return Exported(dev_sheet, review_sheet, row_count, language_model, project)


def _write_corpora(job: Job, ported: PortedCorpus, names: Subset, staged: Path) -> int:
    """All that the model's translators gave, and the trusted rows in the format that came in."""
    inputs, resources = job.inputs, ported.resources(job, names)
    rows = [row for each in ported.learned(job, final=True) for row in each.by(names).rows]
    if job.recipe.preset != "paper":
        rows = list(dict.fromkeys(rows))
    write_corpus(rows, staged / _ROWS)
    if lost := _names(inputs.train) - _names(rows):
        job.warn(
            f"No example survived of {', '.join(sorted(lost))}; correct one in the review sheet."
        )
    if format := _native_format(job):
        choice = choose(ported.utterances, inputs.rewrites)
        if not inputs.project:  # a project's own account says the same
            _account(job, choice, native_name(format))
        trusted = (each.version.row for each in choice.chosen)
        own = tuple(row if inputs.had_ids else replace(row, id=None) for row in trusted)
        native = Corpus(own, job.recipe.target, resources)
        for loss in write_corpus(native, staged / native_name(format), format=format):
            job.note(loss)
    return len(rows)


def _account(job: Job, choice: Choice, name: str) -> None:
    if reasons := [f"{count:,} {reason}" for reason, count in choice.left_out.most_common()]:
        job.note(f"Source examples left out of {name}: {', '.join(reasons)}.")
    if rows := [
        each.version.row for each in choice.chosen if each.version.method == "untranslated"
    ]:
        job.warn(
            f"For want of a usable translation, {name} keeps {len(rows):,} examples in the old "
            f'language, such as "{rows[0].text}"; correct them in the review sheet.'
        )


def _native_format(job: Job) -> str | None:
    format = job.inputs.train.format
    return format if format in FORMATS and format != "jsonl" else None


def _names(rows: Iterable[Utterance]) -> set[str]:
    return {
        name
        for row in rows
        for name in (
            *([f"the intent {row.intent}"] if row.intent else ()),
            *(f"the label {span.label}" for span in row.spans),
        )
    }


def _write_language_model(job: Job, ported: PortedCorpus, staged: Path) -> LanguageModelResult:
    """It goes beside the model for other recognizers, and inside it for ours."""
    inputs = job.inputs

    def write(names: Subset, dev: list[str], *, final: bool) -> WrittenLm:
        sentences = ported.sentences(job, final=final)
        return write_language_model(
            [
                *(v.by(names) for v in ported.learned(job, final=final)),
                *Versions.given(inputs.extra),
            ],
            staged / LM_NAME,
            language=job.recipe.target,
            settings=job.settings.lm,
            sentences={name: sentences[name] for name in names},
            resources=ported.resources(job, names),
            dev=dev,
            test=inputs.test.texts,
            logs=inputs.unlabelled.texts,
            general=inputs.general_text.texts,
            strategy=job.settings.search.strategy,
        )

    written = write(tuple(ported.ports), inputs.dev.texts, final=False)
    # Like the model, it learns the rows that a dev sheet rewrote once dev has been scored.
    final = write(written.chosen, [], final=True) if inputs.rewritten else written
    add_files(staged / _MODEL, as_model_file(staged / LM_NAME))
    if (inputs.dev or inputs.test) and not installed("kenlm"):
        job.note("kenlm is not installed, so the perplexity of lm.arpa was not measured.")
    measured = (p.value if p else None for p in (written.dev_perplexity, final.test_perplexity))
    return LanguageModelResult(written.chosen, job.settings.lm.order, written.search, *measured)


def _dev_sheet(job: Job, drafts: list[Utterance], out: Path, staged: Path) -> str | None:
    if job.inputs.dev:
        return None
    languages = Languages(job.recipe.source, job.recipe.target)
    stage_dev_sheet(staged, out, job.inputs.train, languages, drafts)
    is_there = any((folder / DEV_SHEET_NAME).exists() for folder in (staged, out))
    return DEV_SHEET_NAME if is_there else None
