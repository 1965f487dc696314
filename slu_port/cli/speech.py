"""`speech`, which takes audio in, and `lm`, which writes the language model for a recognizer."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import slu_port
from slu_port.cli import console
from slu_port.cli.console import (
    print_json,
    print_table,
)
from slu_port.core.errors import SettingsError

if TYPE_CHECKING:
    from slu_port.speech.results import SpeechResult

app = typer.Typer()
speech = typer.Typer(
    help="Understand recordings, and measure a model on them.", no_args_is_help=True
)
app.add_typer(speech, name="speech")
logger = logging.getLogger(__name__)

_RECOGNIZERS = "whisper, whisper:MODEL, pocketsphinx or pocketsphinx:stock"
Sample = Annotated[int | None, typer.Option(min=1, metavar="N", help="Use a seeded sample.")]
ModelOrPort = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A port's folder, or a model's.")
]
Lm = Annotated[
    Path | None, typer.Option(metavar="FILE", help="An ARPA file. Default: the model's own.")
]


@speech.command()
def parse(
    model: ModelOrPort,
    audio: Annotated[
        list[Path],
        typer.Argument(
            metavar="AUDIO...", help="Files, folders, or manifests of audio or n-best lists."
        ),
    ],
    recognizer: Annotated[str, typer.Option(metavar="SPEC", help=f"{_RECOGNIZERS}.")] = "whisper",
    lm: Lm = None,
    translator: console.InputTranslator = None,
    lists: console.Lists = None,
) -> None:
    """Print a JSON line for each recording: its transcript, intent and spans, or its fault."""
    for each in slu_port.parse_speech(
        model, *audio, recognizer=recognizer, lm=lm, translator=translator, lists=lists
    ):
        print(each.to_json(), flush=True)
        if each.heard.fault:
            logger.warning("%s", each.heard.message)


@speech.command()
def evaluate(
    model: ModelOrPort,
    test: Annotated[
        Path, typer.Option(metavar="FILE", help="A manifest, or a corpus to synthesise.")
    ],
    dev: Annotated[Path | None, typer.Option(metavar="FILE", help="The same, to tune on.")] = None,
    recognizers: Annotated[
        list[str] | None,
        typer.Option(
            "--recognizer", metavar="SPEC", help=f"{_RECOGNIZERS}; may repeat. Default: whisper."
        ),
    ] = None,
    lm: Lm = None,
    noise: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Measure with this noise mixed in, too.")
    ] = None,
    snrs: Annotated[
        list[str] | None,
        typer.Option(
            "--snr",
            metavar="DB",
            help="Signal-to-noise ratios, as in 6,12; may repeat. Default: 6 to 24 in steps of 3.",
        ),
    ] = None,
    voice: console.VoiceSpec = None,
    sample: Sample = None,
    dev_sample: Sample = None,
    translator: console.InputTranslator = None,
    as_json: console.AsJson = False,
) -> None:
    """Score a model on speech. A port's figures join its results and its report."""
    measured = slu_port.evaluate_speech(
        model,
        test=test,
        dev=dev,
        recognizers=recognizers or ["whisper"],
        lm=lm,
        noise=noise,
        snrs=_parse_decibels(snrs or []),
        voice=voice,
        sample=sample,
        dev_sample=dev_sample,
        translator=translator,
    )
    for result in measured:
        (print_json if as_json else _print_result)(result)
        for fault in result.faults:
            logger.warning("Scored as an empty transcript: %s", fault)


@speech.command()
def synthesise(
    corpus: Annotated[Path, typer.Argument(metavar="CORPUS", help="Text lines or any corpus.")],
    lang: console.Language,
    out: console.OutFolder,
    voice: console.VoiceSpec = None,
    partition: console.Partition = None,
    sample: Sample = None,
) -> None:
    """Read a corpus aloud, into a folder of FLAC files and their manifest."""
    from slu_port.reading import read_texts
    from slu_port.speech.manifest import draw_sample
    from slu_port.speech.voices import write_spoken_set

    rows = [row for row in read_texts(corpus, partition=partition) if row.text.strip()]
    manifest = write_spoken_set(draw_sample(rows, sample), lang, voice, out)
    logger.info("Wrote synthetic recordings; %s lists them", manifest)


@app.command()
def lm(
    texts: Annotated[
        list[Path], typer.Argument(metavar="TEXT...", help="A sentence a line, or any corpus.")
    ],
    lang: console.Language,
    out: console.OutFile,
    dev: console.Dev = None,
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
    written = slu_port.make_lm(
        *texts,
        out=out,
        language=lang,
        dev=dev,
        order=order,
        method=method,
        general=general or (),
        general_arpa=general_arpa,
        vocabulary=vocabulary,
        max_ngrams=max_ngrams,
    )
    if search := written.search:
        rows = [(len(s.names), s.score, " + ".join(s.names)) for s in search.best_by_size]
        print_table(["size", "dev perplexity", "best subset"], rows)
        logger.info("The %s search chose %s", search.method, " + ".join(search.best.names))
    weights = ", ".join(f"{name} {weight:.2f}" for name, weight in written.weights.items())
    logger.info("Wrote %s n-grams to %s. Weights: %s", f"{written.ngrams:,}", out, weights)
    if found := written.dev_perplexity:
        unknown = f"{found.unknown_words:,} of {found.words:,}"
        logger.info("Dev perplexity %.1f; unknown words left out: %s", found.value, unknown)


def _parse_decibels(options: list[str]) -> list[float]:
    try:
        return [float(number) for option in options for number in option.split(",")]
    except ValueError:
        raise SettingsError("--snr takes numbers of decibels; write it as in 6,12") from None


def _print_result(result: "SpeechResult") -> None:
    print(result.title)
    for headers, rows in result.tables():
        print_table(headers, rows)
