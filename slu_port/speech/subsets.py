"""Each translator's rows, kept in a port's folder so that any subset can be scored on speech."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

import msgspec
from msgspec.structs import replace

from slu_port.core.manifest import Saved, open_folder, save_folder
from slu_port.core.utterance import Utterance
from slu_port.core.versions import Version, Versions
from slu_port.metrics.scoring import score
from slu_port.models.settings import ModelSettings
from slu_port.models.subsets import SubsetParser, subset_parser
from slu_port.speech.hypotheses import Transcript
from slu_port.speech.results import SubsetOnSpeech

SUBSETS_NAME = "subsets"
_KIND, _VERSIONS = "set of translations", "versions.json"
_ROWS_BY_TRANSLATOR = "rows.json"  # as release 0.2.0 kept them

Subset = tuple[str, tuple[str, ...], str]
"""A kind of model, one of its best subsets of the translators, and the measure that chose it."""


def save_subsets(
    folder: Path, utterances: Sequence[Versions], settings: ModelSettings, language: str
) -> None:
    """Keep what the search saw."""
    files = {_VERSIONS: msgspec.json.encode(utterances)}
    save_folder(folder, Saved(_KIND, language, msgspec.to_builtins(settings), files))


def subsets_on_speech(
    folder: Path,
    subsets: Sequence[Subset],
    references: Sequence[Utterance],
    transcripts: Sequence[Sequence[Transcript]],
    mend: Callable[[Transcript, Utterance], Utterance],
) -> list[tuple[SubsetOnSpeech, ...]]:
    """The subsets' scores for each recognizer. As in García et al., all read its transcripts."""
    saved = open_folder(folder, [_KIND])
    data, settings = _versions(saved), ModelSettings.recorded(saved.settings)
    texts = [row.text for row in references] + [each.text for each in chain(*transcripts)]
    inputs = [Utterance(text=text) for text in dict.fromkeys(texts)]

    @cache
    def parser_of(kind: str) -> SubsetParser:
        return subset_parser(data, inputs, saved.language, replace(settings, kind=kind), keep=True)

    def scored(kind: str, names: tuple[str, ...], measure: str) -> list[SubsetOnSpeech]:
        parsed = {row.text: row for row in parser_of(kind)(names)}
        written = [parsed[row.text] for row in references]
        spoken = ([mend(each, parsed[each.text]) for each in own] for own in transcripts)
        on_text, *on_speech = (
            getattr(score(references, rows, intervals=False), measure)
            for rows in (written, *spoken)
        )
        return [SubsetOnSpeech(kind, names, measure, on_text, each) for each in on_speech]

    return list(zip(*(scored(*subset) for subset in subsets), strict=True))


def _versions(saved: Saved) -> list[Versions]:
    if _VERSIONS in saved.files:
        return msgspec.json.decode(saved.files[_VERSIONS], type=list[Versions])
    parts = msgspec.json.decode(saved.files[_ROWS_BY_TRANSLATOR], type=dict[str, list[Utterance]])
    by_id: dict[object, list[Version]] = {}
    for name, rows in parts.items():
        for row in rows:
            by_id.setdefault(row.id, []).append(Version(row, "given", 1.0, translator=name))
    return [Versions(None, tuple(versions)) for versions in by_id.values()]
