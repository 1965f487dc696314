"""`speech`: audio in."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from slu_port.cli.options import AsJson, Language, OutFolder, Partition
from slu_port.cli.output import print_json, print_table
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
VoiceSpec = Annotated[
    str | None,
    typer.Option(
        metavar="SPEC",
        help="piper:NAME, piper:FILE.onnx or espeak:VOICE. Default: Piper if it has the language.",
    ),
]
Sample = Annotated[int | None, typer.Option(min=1, metavar="N", help="Use a seeded sample.")]
ModelOrPort = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A port's folder, or a model's.")
]
Lm = Annotated[
    Path | None, typer.Option(metavar="FILE", help="An ARPA file. Default: the model's own.")
]
InputTranslator = Annotated[
    str | None, typer.Option(metavar="SPEC", help="For a model that translates its input.")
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
    translator: InputTranslator = None,
) -> None:
    """Print a JSON line for each recording: its transcript, intent and spans, or its fault."""
    from slu_port import parse_speech

    for each in parse_speech(model, *audio, recognizer=recognizer, lm=lm, translator=translator):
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
    voice: VoiceSpec = None,
    sample: Sample = None,
    dev_sample: Sample = None,
    translator: InputTranslator = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on speech. A port's figures join its results and its report."""
    from slu_port import evaluate_speech

    measured = evaluate_speech(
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
        (print_json if as_json else _show)(result)
        for fault in result.faults:
            logger.warning("Scored as an empty transcript: %s", fault)


@speech.command()
def synthesise(
    corpus: Annotated[Path, typer.Argument(metavar="CORPUS", help="Text lines or any corpus.")],
    lang: Language,
    out: OutFolder,
    voice: VoiceSpec = None,
    partition: Partition = None,
    sample: Sample = None,
) -> None:
    """Read a corpus aloud, into a folder of FLAC files and their manifest."""
    from slu_port.reading import read_texts
    from slu_port.speech.manifest import draw_sample
    from slu_port.speech.voices import write_spoken_set

    rows = [row for row in read_texts(corpus, partition=partition) if row.text.strip()]
    manifest = write_spoken_set(draw_sample(rows, sample), lang, voice, out)
    logger.info("Wrote synthetic recordings; %s lists them", manifest)


def _parse_decibels(options: list[str]) -> list[float]:
    try:
        return [float(number) for option in options for number in option.split(",")]
    except ValueError:
        raise SettingsError("--snr takes numbers of decibels; write it as in 6,12") from None


def _show(result: "SpeechResult") -> None:
    print(result.title)
    for headers, rows in result.tables():
        print_table(headers, rows)
