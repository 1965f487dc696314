"""The verbs of the Python API that join several layers."""

from collections.abc import Iterable, Sequence
from typing import Any

from slu_port.core.corpus import Corpus
from slu_port.core.files import StrPath
from slu_port.core.utterance import Utterance
from slu_port.formats.reading import as_corpus
from slu_port.porting.pipeline import run_port, run_search
from slu_port.porting.recipe import make_recipe
from slu_port.porting.results import Results, Searches
from slu_port.porting.speech_evaluation import run_speech
from slu_port.report.page import write_report
from slu_port.speech.results import SpeechResult
from slu_port.transfer.corpus import translate_corpus
from slu_port.transfer.projection import project_corpus
from slu_port.transfer.settings import TransferSettings
from slu_port.translators.registry import open_translators

Data = StrPath | Iterable[Utterance]


def port(train: Data, **options: Any) -> Results:
    """Port a corpus, or run a `.toml` recipe, and write the folder `out`.

    The options are the fields of `Recipe`, such as `source`, `target`, `out`, `dev` and
    `translators`. They override a recipe's.
    """
    return run_port(make_recipe(train, options), write_report)


def search_translators(train: Data, **options: Any) -> Searches:
    """Score the subsets of the translators on `dev`. The arguments are those of `port`."""
    return run_search(make_recipe(train, options))


def translate(
    corpus: Data, *, source: str, target: str, translator: Any = None, **settings: Any
) -> Corpus:
    """One annotated translation, by a SPEC, your own translator, or the first offline one.

    `settings` are the fields of a recipe's `[transfer]` table.
    """
    transfer, rows = TransferSettings(**settings), as_corpus(corpus, role="train")
    opened = open_translators([] if translator is None else [translator], source, target)[0]
    return translate_corpus(rows, opened, source, target, transfer)


def project(
    corpus: Data, translations: Sequence[str], *, source: str, target: str, **settings: Any
) -> Corpus:
    """The corpus's labels on its translations, given in order. `settings` are `translate`'s."""
    rows = as_corpus(corpus, role="train")
    return project_corpus(rows, translations, source, target, TransferSettings(**settings))


def evaluate_speech(port: StrPath, **options: Any) -> tuple[SpeechResult, ...]:
    """Measure a port's folder on speech. The options are those of `slu-port speech evaluate`."""
    return run_speech(port, write_report, **options)
