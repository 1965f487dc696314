"""A port from start to finish: each stage is a function of the last one's value."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from slu_port.core.corpus import Corpus
from slu_port.core.errors import OutputError, SettingsError
from slu_port.core.written import check_output, is_ours
from slu_port.models.neural.encoder import keeping_states
from slu_port.porting.export import export, output_names
from slu_port.porting.job import Job, with_models
from slu_port.porting.lm_file import search_language_model
from slu_port.porting.results import ModelSearch, Results, ReviewResult, Searches, Sizes
from slu_port.porting.review import open_review, reviewed
from slu_port.porting.select import select
from slu_port.porting.teach import teach
from slu_port.porting.train import train
from slu_port.porting.translate import PortedCorpus, describe_translators, translate
from slu_port.review.loop import Review
from slu_port.search.workers import open_workers
from slu_port.transfer.corpus import name_candidates


def run_port(job: Job, review: Review, out: Path, staged: Path) -> Results:
    """Write into `staged` all of the port but its results, which are given back."""
    job = with_models(job)
    with keeping_states():
        job, ported, searches = _up_to_the_search(job, review)
        models = train(job, ported, searches)
    exported = export(job, ported, models, review, out, staged)

    recipe, inputs = job.recipe, job.inputs
    names = name_candidates(
        inputs.train, ported.ports, recipe.source, recipe.target, job.settings.transfer
    )
    learned = len(inputs.train) - len(inputs.unseen | inputs.rewritten)
    return Results(
        name=out.resolve().name,
        source=recipe.source,
        target=recipe.target,
        preset=recipe.preset,
        sizes=Sizes(learned, exported.row_count, len(inputs.dev), len(inputs.test)),
        chosen=models.results[0],
        models=models.results,
        source_models=models.in_source_language,
        source_alone=models.source_alone,
        translators=describe_translators(job, ported),
        searches=searches,
        language_model=exported.language_model,
        mistakes=models.mistakes,
        project=exported.project,
        review=ReviewResult(exported.review_sheet, *map(len, review.changes)),
        missed=job.missed,
        held_out=inputs.left_out,
        translated_names=tuple(name.word for name in names),
        dev_sheet=exported.dev_sheet,
        warnings=tuple(job.warnings),
        notes=tuple(job.notes),
    )


def run_search(job: Job) -> Searches:
    """Only the subset searches. They are kept, so a port that follows does not repeat them."""
    if not job.inputs.dev:
        raise SettingsError("a search compares subsets on a dev set; add --dev")
    if not job.translators:
        raise SettingsError(f"a search compares translators, and {job.why_no_translator}")
    review = open_review(job, Path(job.recipe.out)) if job.recipe.out else None
    job = with_models(replace(job, inputs=job.inputs._replace(test=Corpus(()))))
    with keeping_states():
        job, ported, searches = _up_to_the_search(job, review)
    language_model = search_language_model(
        ported.learned(job),
        job.inputs.dev.texts,
        language=job.recipe.target,
        settings=job.settings.lm,
        sentences=ported.sentences(job),
        strategy=job.settings.search.strategy,
    )
    return Searches(searches, language_model)


def _up_to_the_search(
    job: Job, review: Review | None
) -> tuple[Job, PortedCorpus, tuple[ModelSearch, ...]]:
    # A cluster that does not answer is found before anything is translated.
    with open_workers(job.settings.search, len(job.translators) * bool(job.inputs.dev)) as workers:
        ported = translate(job)
        ported = teach(job, ported)
        job, ported = reviewed(job, ported, review)
        return job, ported, select(job, ported, workers)


def check_out(job: Job, out: Path, besides: Iterable[str]) -> None:
    """Refuse, before any work, to replace an input or a file of the user's."""
    names, root = [*output_names(job), *besides], out.resolve()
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
