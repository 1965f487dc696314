"""Each translator's rows, kept in a port's folder so that any subset can be scored on speech."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from slu_port.core.manifest import Saved, open_folder, save_folder
from slu_port.core.rows import Origin, Row, group_rows, make_source_rows
from slu_port.core.utterance import Utterance
from slu_port.metrics.scoring import score
from slu_port.models.examples import TrainingData
from slu_port.models.learner import Learner, restore_learner
from slu_port.models.training import SubsetModels
from slu_port.speech.hypotheses import Transcript
from slu_port.speech.results import SubsetOnSpeech

SUBSETS_NAME = "subsets"
_KIND, _VERSIONS = "set of translations", "versions.json"
_ROWS_BY_TRANSLATOR = "rows.json"  # as release 0.2.0 kept them

BestSubset = tuple[str, tuple[str, ...], str]
"""A kind of model, one of its best subsets of the translators, and the measure that chose it."""


class _SavedRow(msgspec.Struct):
    row: Utterance
    method: str
    trust: float
    translator: str | None
    origin: Origin | None = None
    """Release 0.3.0 kept none, and gave a person's row an empty `translator`."""


class _SavedGroup(msgspec.Struct):
    source: Utterance | None
    targets: list[_SavedRow]


def save_subsets(
    folder: Path, rows: Sequence[Row], learners: Iterable[Learner[Any]], language: str
) -> None:
    """Save the rows that the search learned from."""
    groups = [
        _SavedGroup(
            source,
            [_SavedRow(r.utterance, r.method, r.trust, r.translator, r.origin) for r in own],
        )
        for source, own in group_rows(rows)
    ]
    files = {_VERSIONS: msgspec.json.encode(groups)}
    settings = {name: value for each in learners for name, value in each.record().items()}
    save_folder(folder, Saved(_KIND, language, settings, files))


def score_subsets(
    folder: Path,
    subsets: Sequence[BestSubset],
    references: Sequence[Utterance],
    transcripts: Sequence[Sequence[Transcript]],
    mend: Callable[[Transcript, Utterance], Utterance],
) -> list[tuple[SubsetOnSpeech, ...]]:
    """Score the subsets for each recognizer. As in García et al., all read its transcripts."""
    saved = open_folder(folder, [_KIND])
    data = TrainingData(_load_rows(saved), saved.language)
    texts = [row.text for row in references] + [each.text for each in chain(*transcripts)]
    inputs = [Utterance(text=text) for text in dict.fromkeys(texts)]

    @cache
    def prepare(kind: str) -> SubsetModels:
        return SubsetModels(data, restore_learner(kind, saved.settings))

    def score_subset(kind: str, names: tuple[str, ...], measure: str) -> list[SubsetOnSpeech]:
        parsed = {row.text: row for row in prepare(kind)(names).parse(inputs)}
        written = [parsed[row.text] for row in references]
        spoken = ([mend(each, parsed[each.text]) for each in own] for own in transcripts)
        on_text, *on_speech = (
            getattr(score(references, rows, intervals=False), measure)
            for rows in (written, *spoken)
        )
        return [SubsetOnSpeech(kind, names, measure, on_text, each) for each in on_speech]

    return list(zip(*(score_subset(*subset) for subset in subsets), strict=True))


def _load_rows(saved: Saved) -> list[Row]:
    language, rows = saved.language, []
    if _ROWS_BY_TRANSLATOR in saved.files:
        parts = msgspec.json.decode(
            saved.files[_ROWS_BY_TRANSLATOR], type=dict[str, list[Utterance]]
        )
        return [
            Row(each, language, Origin.MACHINE, translator=n) for n in parts for each in parts[n]
        ]
    for group in msgspec.json.decode(saved.files[_VERSIONS], type=list[_SavedGroup]):
        rows += make_source_rows([group.source] if group.source else [], "und")
        for each in group.targets:
            origin = each.origin or (Origin.MACHINE if each.translator else Origin.PERSON)
            name = each.translator or None
            rows.append(
                Row(each.row, language, origin, group.source, name, each.method, each.trust)
            )
    return rows
