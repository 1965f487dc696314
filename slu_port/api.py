"""The verbs of the Python API that join several layers."""

from collections.abc import Iterable
from typing import Any

from slu_port.core.files import StrPath
from slu_port.core.utterance import Utterance
from slu_port.porting.pipeline import run_port, run_search
from slu_port.porting.recipe import make_recipe
from slu_port.porting.results import Results, Searches
from slu_port.report.page import write_report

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
