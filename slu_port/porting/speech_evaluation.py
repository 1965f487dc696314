"""A port measured on speech. The figures join its results and its report."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from slu_port.core.errors import CorpusError, OutputError, SettingsError
from slu_port.core.files import StrPath, write_file
from slu_port.core.output_folder import check_output, publishing
from slu_port.core.utterance import Utterance
from slu_port.metrics.scoring import score
from slu_port.models.subsets import subset_parser
from slu_port.porting.kept import kept_model
from slu_port.porting.loading import load_model
from slu_port.porting.results import Results, read_results
from slu_port.porting.speech import port_folder
from slu_port.porting.speech_subsets import load_subsets
from slu_port.speech.evaluation import Evaluation, evaluate, said_in
from slu_port.speech.listener import Listener
from slu_port.speech.manifest import Recording
from slu_port.speech.results import SpeechResult, SubsetOnSpeech
from slu_port.speech.sets import spoken_set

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
    """Each recognizer's new result replaces its earlier one."""
    if (folder := port_folder(Path(port))) is None:
        raise SettingsError(f"{port}: no results.json is here; name the --out folder of a port")
    check_output(folder, ["results.json", "report.html"])
    results = read_results(folder / "results.json")
    parser = load_model(folder / "model", translator=translator)
    tested = spoken_set(test, "test", results.target, voice, sample)
    tuning = spoken_set(dev, "dev", results.target, voice, dev_sample) if dev else []
    listeners = [Listener(parser, spec, folder / "lm.arpa", remember=True) for spec in recognizers]
    by_name = {_only_name(listener, [*tuning, *tested]): listener for listener in listeners}
    evaluations = []
    for name, listener in by_name.items():
        logger.info("Recognising %d recordings with %s", len(tuning) + len(tested), name)
        evaluations.append(evaluate(listener, tuning, tested))
    measured = _with_subsets(folder, results, said_in(tested), evaluations)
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


def _with_subsets(
    folder: Path,
    results: Results,
    references: Sequence[Utterance],
    evaluations: Sequence[Evaluation],
) -> tuple[SpeechResult, ...]:
    """As in García et al., every subset's model reads the same transcripts."""
    versions = [[row.text for row in references], *(each.transcripts for each in evaluations)]
    inputs = [Utterance(text=text) for text in dict.fromkeys(t for own in versions for t in own)]
    rows: list[list[SubsetOnSpeech]] = [[] for _ in evaluations]
    for search in results.searches:
        parts, settings = load_subsets(folder)
        parse = subset_parser(parts, inputs, replace(settings, kind=search.model), keep=kept_model)
        for best in search.best_by_size:
            parsed = {row.text: row for row in parse(best.translators)}
            text, *spoken = (
                getattr(
                    score(references, map(parsed.__getitem__, own), intervals=False), search.measure
                )
                for own in versions
            )
            for own_rows, speech in zip(rows, spoken, strict=True):
                own_rows.append(
                    SubsetOnSpeech(search.model, best.translators, search.measure, text, speech)
                )
    return tuple(
        replace(each.result, subsets=tuple(own))
        for each, own in zip(evaluations, rows, strict=True)
    )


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
