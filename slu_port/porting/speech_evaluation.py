"""A port measured on speech. The figures join its results and its report."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from slu_port.core.errors import OutputError
from slu_port.core.files import StrPath, write_file
from slu_port.core.written import check_output, publishing
from slu_port.porting.loading import load_model
from slu_port.porting.results import Results, read_results
from slu_port.speech.evaluation import measure_speech
from slu_port.speech.listener import model_folder, port_folder
from slu_port.speech.results import SpeechResult


def run_speech(
    port: StrPath,
    write_report: Callable[[list[Results], Path], None],
    *,
    translator: object = None,
    **options: Any,
) -> tuple[SpeechResult, ...]:
    """Each recognizer's new result replaces its earlier one, with the weights that it holds."""
    parser = load_model(model_folder(port), translator=translator)
    if (folder := port_folder(port)) is None:
        return measure_speech(parser, port, **options)
    check_output(folder, ["results.json", "report.html"])
    results = read_results(folder / "results.json")
    best = [(s.model, b.translators, s.measure) for s in results.searches for b in s.best_by_size]
    measured = measure_speech(parser, folder, subsets=best, **options)
    _publish(folder, results, measured, write_report)
    return measured


def _publish(
    folder: Path,
    earlier: Results,
    measured: Sequence[SpeechResult],
    write_report: Callable[[list[Results], Path], None],
) -> None:
    with publishing(folder, amend=True) as staged:
        current = read_results(folder / "results.json")
        if replace(current, speech=()) != replace(earlier, speech=()):
            raise OutputError(f"{folder}: ported again in the meantime; run this once more")
        by_name = {each.recognizer: each for each in (*current.speech, *measured)}
        results = replace(current, speech=tuple(by_name.values()))
        write_file(staged / "results.json", msgspec.json.format(msgspec.json.encode(results)))
        write_report([results], staged / "report.html")
