"""The verbs of the Python API that join several layers."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from slu_port.core.corpus import Corpus
from slu_port.core.errors import OutputError, SettingsError
from slu_port.core.files import StrPath
from slu_port.core.parser import Parser
from slu_port.core.utterance import Utterance
from slu_port.core.written import RESULTS_NAME, check_output, publishing
from slu_port.formats.lists import GivenLists
from slu_port.models.loading import load_model
from slu_port.models.suggestion import pick_most_useful
from slu_port.porting.inputs import Job, prepare_job
from slu_port.porting.pipeline import check_out, open_review, run_port, run_search
from slu_port.porting.recipe import command_words, make_recipe
from slu_port.porting.results import Results, Searches
from slu_port.reading import Data, as_corpus, as_texts
from slu_port.report.page import write_results
from slu_port.report.runs import REPORT_NAME, check_kind, check_min_score, check_score, read_results
from slu_port.review.verdicts import Review
from slu_port.speech.evaluation import measure_speech
from slu_port.speech.listener import Understood, find_model, find_port, open_listener
from slu_port.speech.manifest import list_recordings
from slu_port.speech.results import SpeechResult
from slu_port.speech.voices import SPOKEN_SET_NAMES
from slu_port.transfer.corpus import translate_corpus
from slu_port.transfer.projection import project_corpus
from slu_port.transfer.settings import TransferSettings


def port(train: Data, **options: Any) -> Results:
    """Port a corpus, or run a `.toml` recipe, and write the folder `out`.

    The options are the fields of `Recipe`, such as `source`, `target`, `out`, `dev` and
    `translators`. They override a recipe's.
    """
    job, out, review = _open_port(train, options)
    check_min_score(job.recipe.min_score, bool(job.inputs.dev or job.inputs.test))
    check_out(job, out, (RESULTS_NAME, REPORT_NAME))
    with review.publishing(spare=SPOKEN_SET_NAMES) as staged:
        command = command_words(train, options | {"out": out})
        results = replace(run_port(job, review, out, staged), command=command)
        check_score(results, job.recipe.min_score)
        write_results(results, staged)
    return results


def check_port(train: Data, **options: Any) -> list[str]:
    """List what keeps the port in `out` from being released. The arguments are those of `port`.

    That is each response which is not approved, and an output that is behind its source or its
    review. Nothing is translated, trained or written.
    """
    return _open_port(train, options)[2].list_problems()


def _open_port(train: Data, options: dict[str, Any]) -> tuple[Job, Path, Review]:
    recipe = make_recipe(train, options)
    if recipe.out is None:
        raise SettingsError("there is no folder to write to; add --out")
    out, job = Path(recipe.out), prepare_job(recipe)
    check_kind(out, "port")
    return job, out, open_review(job, out)


def search_translators(train: Data, **options: Any) -> Searches:
    """Score the subsets of the translators on `dev`. The arguments are those of `port`."""
    return run_search(prepare_job(make_recipe(train, options)))


def translate(
    corpus: Data, *, source: str, target: str, translator: Any = None, **settings: Any
) -> Corpus:
    """One annotated translation, by a SPEC, your own translator, or the best default one.

    `settings` are the fields of a recipe's `[transfer]` table.
    """
    transfer, rows = TransferSettings(**settings), as_corpus(corpus, role="train")
    return translate_corpus(rows, translator, source, target, transfer)


def project(
    corpus: Data, translations: Sequence[str], *, source: str, target: str, **settings: Any
) -> Corpus:
    """The corpus's labels on its translations, given in order. `settings` are `translate`'s."""
    rows = as_corpus(corpus, role="train")
    return project_corpus(rows, translations, source, target, TransferSettings(**settings))


def suggest(
    model: Parser,
    unlabelled: StrPath | Iterable[Utterance | str],
    *,
    count: int = 250,
    labelled: StrPath | Iterable[Utterance] | None = None,
) -> list[Utterance]:
    """The utterances most worth labelling, best first, with the model's labels to correct."""
    done = () if labelled is None else as_corpus(labelled, role="train")
    return pick_most_useful(model, as_texts(unlabelled, role="train"), count, labelled=done)


def parse_speech(
    model: StrPath,
    *audio: StrPath,
    recognizer: str = "whisper",
    lm: StrPath | None = None,
    translator: object = None,
    lists: GivenLists | None = None,
) -> Iterator[Understood]:
    """A result for each recording that the files, folders and manifests in `audio` name."""
    recordings = list(list_recordings(audio))
    parser = load_model(find_model(model), translator=translator, lists=lists)
    return open_listener(parser, model, recognizer=recognizer, lm=lm).listen(recordings)


def evaluate_speech(
    port: StrPath, *, translator: object = None, **options: Any
) -> tuple[SpeechResult, ...]:
    """Measure a port or a model on speech. The options are those of `slu-port speech evaluate`.

    In a port's results, each recognizer's new entry replaces its earlier one.
    """
    parser = load_model(find_model(port), translator=translator)
    if not ((folder := find_port(port)) and isinstance(earlier := read_results(folder), Results)):
        return measure_speech(parser, port, **options)
    check_output(folder, [RESULTS_NAME, REPORT_NAME])
    best = [(s.model, b.translators, s.measure) for s in earlier.searches for b in s.best_by_size]
    measured = measure_speech(parser, folder, subsets=best, **options)
    with publishing(folder, amend=True) as staged:
        current = read_results(folder)
        if not isinstance(current, Results) or replace(current, speech=earlier.speech) != earlier:
            raise OutputError(f"{folder}: ported again in the meantime; run this once more")
        by_name = {each.recognizer: each for each in (*current.speech, *measured)}
        write_results(replace(current, speech=tuple(by_name.values())), staged)
    return measured
