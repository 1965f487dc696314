"""A port measured on speech. The figures join its results and its report."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from slu_port.core.errors import CorpusError, OutputError, SettingsError
from slu_port.core.files import StrPath, write_file
from slu_port.core.written import check_output, publishing
from slu_port.porting.loading import load_model
from slu_port.porting.results import Results, read_results
from slu_port.porting.speech import port_folder
from slu_port.porting.speech_subsets import with_subsets
from slu_port.speech.evaluation import evaluate, said_in
from slu_port.speech.listener import Listener
from slu_port.speech.manifest import Recording
from slu_port.speech.results import SpeechResult
from slu_port.speech.sets import apart_from, spoken_set

logger = logging.getLogger(__name__)


def run_speech(
    port: StrPath,
    write_report: Callable[[list[Results], Path], None],
    *,
    test: StrPath,
    dev: StrPath | None = None,
    recognizers: Sequence[str] = ("whisper",),
    voice: str | None = None,
    sample: int | None = None,
    dev_sample: int | None = None,
    translator: object = None,
) -> tuple[SpeechResult, ...]:
    """Each recognizer's new result replaces its earlier one, with the weights that it holds."""
    if (folder := port_folder(Path(port))) is None:
        raise SettingsError(f"{port}: no results.json is here; name the --out folder of a port")
    check_output(folder, ["results.json", "report.html"])
    results = read_results(folder / "results.json")
    parser = load_model(folder / "model", translator=translator)
    tested = spoken_set(test, "test", results.target, voice, sample)
    tuning = spoken_set(dev, "dev", results.target, voice, dev_sample) if dev else []
    tuning = tuning and apart_from(tested, tuning)
    listeners = [Listener(parser, spec, folder / "lm.arpa", remember=True) for spec in recognizers]
    by_name = {_only_name(listener, [*tuning, *tested]): listener for listener in listeners}
    evaluations = []
    for name, listener in by_name.items():
        logger.info("Recognising %d recordings with %s", len(tuning) + len(tested), name)
        evaluations.append(evaluate(listener, tuning, tested))
    measured = with_subsets(folder, results.searches, said_in(tested), evaluations)
    _publish(folder, results, measured, write_report)
    return measured


def _only_name(listener: Listener, recordings: Sequence[Recording]) -> str:
    name, *others = set(map(listener.name_for, recordings))
    if others:
        raise CorpusError(
            "dev and test mix audio with n-best lists, and weights tuned on one recognizer do not "
            "fit another; give nbest on every line of both, or on none"
        )
    return name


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
