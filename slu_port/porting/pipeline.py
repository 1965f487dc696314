"""A port from start to finish."""

from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from slu_port.core.corpus import Corpus
from slu_port.core.errors import OutputError, SettingsError
from slu_port.core.files import write_file
from slu_port.core.utterance import Utterance
from slu_port.core.written import check_output, publishing
from slu_port.formats.writing import native_name, write_corpus
from slu_port.metrics.mistakes import find_mistakes
from slu_port.porting.candidates import refit_with_dev, source_models, train_candidates
from slu_port.porting.job import Job, prepare
from slu_port.porting.language_model import search_language_model, write_language_model
from slu_port.porting.ported_corpus import (
    finish_ports,
    one_reading_each,
    training_corpus,
    with_corrections,
    without_ids,
    without_repeats,
)
from slu_port.porting.recipe import AnyRecipe
from slu_port.porting.results import Results, Searches, Sizes
from slu_port.porting.selection import search_models, search_workers
from slu_port.porting.sheets import DEV_SHEET_NAME, read_corrections, write_sheets
from slu_port.porting.speech_subsets import SUBSETS_NAME, save_subsets
from slu_port.porting.translation import Ports, describe_translators, translate_corpus
from slu_port.search.strategies import Subset

_OUTPUT_NAMES = ("model", "train.jsonl", "lm.arpa", "results.json", "report.html", SUBSETS_NAME)


def run_search(recipe: AnyRecipe) -> Searches:
    """Only the subset searches. They are kept, so a port that follows does not repeat them."""
    if recipe.dev is None:
        raise SettingsError("a search compares subsets on a dev set; add --dev")
    job = prepare(msgspec.structs.replace(recipe, test=None))
    corrections = read_corrections(job, Path(recipe.out)) if recipe.out else []
    return _translate_and_search(job, corrections)[1]


def run_port(recipe: AnyRecipe, write_report: Callable[[list[Results], Path], None]) -> Results:
    """Nothing in the output folder changes until every result is ready."""
    if recipe.out is None:
        raise SettingsError("there is no folder to write to; add --out")
    out, job = Path(recipe.out), prepare(recipe)
    _check_output(job, out)
    corrections = read_corrections(job, out)
    translated, searches = _translate_and_search(job, corrections)
    ports = finish_ports(job, translated, corrections)
    with publishing(out) as staged:
        save_subsets(job, with_corrections(translated, corrections), staged)
        results = _build(job, ports, searches, staged, out.resolve().name)
        write_file(staged / "results.json", msgspec.json.format(msgspec.json.encode(results)))
        write_report([results], staged / "report.html")
    write_sheets(job, _used(ports, results.chosen.translators), out)
    return results


def _translate_and_search(job: Job, corrections: Sequence[Utterance]) -> tuple[Ports, Searches]:
    with search_workers(job) as workers:
        translated = translate_corpus(job)
        ports = with_corrections(translated, corrections)
        language_model = search_language_model(job, ports)
        return translated, Searches(search_models(job, ports, workers), language_model)


def _used(ports: Ports, names: Subset) -> Ports:
    """A model that translates its input used none of them, and then all count."""
    return {name: ported for name, ported in ports.items() if name in names} or ports


def _check_output(job: Job, out: Path) -> None:
    names = (*_OUTPUT_NAMES, native_name(job.inputs.train.format or "jsonl"))
    replaced = {(out / name).resolve() for name in names}
    for path in job.recipe.input_paths():
        if replaced & {path.resolve(), *path.resolve().parents}:
            raise OutputError(f"{path}: this input would be replaced; choose another --out")
    check_output(out, names)


def _build(job: Job, ports: Ports, searches: Searches, folder: Path, name: str) -> Results:
    inputs = job.inputs
    chosen, *others = train_candidates(job, ports, searches.models)
    # Reading mistakes on test would turn it into a second dev set.
    shown = inputs.dev or inputs.test
    mistakes = find_mistakes(shown, chosen.parser.parse(shown)) if shown else None
    if job.recipe.fit_on_dev:
        chosen = refit_with_dev(job, ports, chosen)
    chosen.parser.save(folder / "model")
    corpus = _write_corpora(job, _used(ports, chosen.translators), folder)
    language_model = write_language_model(job, ports, searches.language_model, folder / "lm.arpa")
    models = tuple(candidate.result(inputs.test) for candidate in (chosen, *others))
    if not inputs.dev:
        job.note(
            "There is no dev set, so all translators were used and nothing was compared. "
            f"Have a speaker fill in {DEV_SHEET_NAME}, and give it as --dev."
        )
    return Results(
        name=name,
        source=job.recipe.source,
        target=job.recipe.target,
        preset=job.recipe.preset,
        sizes=Sizes(len(inputs.train), len(corpus), len(inputs.dev), len(inputs.test)),
        chosen=models[0],
        models=models,
        source_models=source_models(job),
        translators=describe_translators(job, ports),
        searches=searches.models,
        language_model=language_model,
        mistakes=mistakes,
        notes=tuple(job.notes),
    )


def _write_corpora(job: Job, ports: Ports, folder: Path) -> Corpus:
    """The ported corpus as JSON lines, and in the format that it came in."""
    corpus = training_corpus(job, ports, tuple(ports))
    if job.recipe.preset != "paper":
        corpus = without_repeats(corpus)
    write_corpus(corpus.utterances, folder / "train.jsonl")
    if lost := _names(job.inputs.train) - _names(corpus):
        job.note(
            f"No example survived of {', '.join(sorted(lost))}; correct one in the review sheet."
        )
    format = job.inputs.train.format or "jsonl"
    if format != "jsonl":
        native = one_reading_each(corpus, ports.values())
        if job.inputs.numbered:
            native = without_ids(native)
        for loss in write_corpus(native, folder / native_name(format), format=format):
            job.note(loss)
    return corpus


def _names(corpus: Corpus) -> set[str]:
    intents = {f"the intent {row.intent}" for row in corpus if row.intent}
    return intents | {f"the label {span.label}" for row in corpus for span in row.spans}
