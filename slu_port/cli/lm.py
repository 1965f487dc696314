"""`lm`: an n-gram language model, as an ARPA file."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from slu_port.cli.options import Dev, Language, OutFile
from slu_port.cli.output import print_table
from slu_port.core.errors import OutputError

if TYPE_CHECKING:
    from slu_port.search.workers import Scorer

app = typer.Typer()
logger = logging.getLogger(__name__)


@app.command()
def lm(
    texts: Annotated[
        list[Path], typer.Argument(metavar="TEXT...", help="A sentence a line, or any corpus.")
    ],
    lang: Language,
    out: OutFile,
    dev: Dev = None,
    order: Annotated[int, typer.Option(help="The longest n-gram, from 2 to 6.")] = 3,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="interpolate, or union for plain Kneser-Ney.")
    ] = "interpolate",
    general: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="General text to mix in; may repeat.")
    ] = None,
    general_arpa: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A general ARPA model to mix in.")
    ] = None,
    vocabulary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The only words to know. Default: all.")
    ] = None,
    max_ngrams: Annotated[
        int | None, typer.Option(metavar="N", help="Prune to this many n-grams.")
    ] = None,
) -> None:
    """Build an n-gram language model; with --dev, from the best subset of the texts."""
    from slu_port.core.files import read_lines
    from slu_port.core.languages import language_tag
    from slu_port.formats.reading import read_texts
    from slu_port.ngram.language_model import LmSettings, build_language_model, subset_perplexity
    from slu_port.ngram.slot_values import with_value_lists

    language_tag(lang)
    settings = LmSettings(order, method, max_ngrams)
    _check_out(out, [*texts, *(general or ()), dev, general_arpa, vocabulary])
    corpora = {str(path): read_texts(path, role="train") for path in texts}
    lines = {name: [row.text for row in corpus] for name, corpus in corpora.items()}
    dev_lines = _lines(dev, "dev") if dev else None
    words = read_lines(vocabulary) if vocabulary else None
    chosen: Sequence[str] = list(lines)
    if dev_lines is not None:
        chosen = _search(chosen, subset_perplexity(lines, dev_lines, settings, words))
    model = build_language_model(
        lines,
        settings=settings,
        chosen=chosen,
        dev=dev_lines,
        annotated=with_value_lists([corpora[name] for name in chosen]),
        general={str(path): _lines(path, "train") for path in general or ()},
        general_arpa=general_arpa,
        vocabulary=words,
    )
    model.write_arpa(out)
    weights = ", ".join(f"{name} {weight:.2f}" for name, weight in model.weights.items())
    logger.info("Wrote %s n-grams to %s. Weights: %s", f"{len(model.model):,}", out, weights)
    if dev_lines:
        _log_perplexity(out, dev_lines)


def _check_out(out: Path, inputs: Sequence[Path | None]) -> None:
    if any(path and path.resolve() == out.resolve() for path in inputs):
        raise OutputError(f"{out}: this is one of the inputs and would be lost; name another file")


def _lines(path: Path, role: str) -> list[str]:
    from slu_port.formats.reading import read_texts

    return [row.text for row in read_texts(path, role=role)]


def _search(names: Sequence[str], scorer: "Scorer") -> Sequence[str]:
    from slu_port.search.settings import SearchSettings
    from slu_port.search.subsets import search_subsets

    # A subset takes milliseconds, far less than starting a worker.
    found = search_subsets(
        names,
        scorer,
        higher_is_better=False,
        description="subsets",
        settings=SearchSettings(jobs=1),
    )
    rows = [(len(best.names), best.score, " + ".join(best.names)) for best in found.best_by_size]
    print_table(["size", "dev perplexity", "best subset"], rows)
    logger.info("The %s search chose %s", found.method, " + ".join(found.best.names))
    return found.best.names


def _log_perplexity(arpa: Path, dev: Sequence[str]) -> None:
    from slu_port.core.extras import installed
    from slu_port.ngram.perplexity import measure_perplexity

    if not installed("kenlm"):
        logger.info("The file's own perplexity is not measured, as kenlm is not installed")
        return
    found = measure_perplexity(arpa, dev)
    logger.info(
        "Its dev perplexity is %.1f; %d of %d words are unknown and left out",
        found.value,
        found.unknown_words,
        found.words,
    )
