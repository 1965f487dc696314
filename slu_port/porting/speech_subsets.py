"""Each translator's rows, kept in a port's folder so that any subset can be scored on speech."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from slu_port.core.manifest import Saved, open_folder, save_folder
from slu_port.core.utterance import Utterance
from slu_port.metrics.scoring import score
from slu_port.models.cached import cached_model
from slu_port.models.settings import ModelSettings
from slu_port.models.subsets import subset_parser
from slu_port.porting.job import Job
from slu_port.porting.results import ModelSearch
from slu_port.porting.translation import Ports
from slu_port.speech.evaluation import Evaluation
from slu_port.speech.results import SpeechResult, SubsetOnSpeech

SUBSETS_NAME = "subsets"
_KIND, _ROWS = "set of translations", "rows.json"

_Parses = tuple[ModelSearch, tuple[str, ...], dict[str, Utterance]]
"""A search, one of its best subsets, and that subset's parse of each text."""


def save_subsets(job: Job, ports: Ports, folder: Path) -> None:
    """Without a dev set there was no search, and so there are no subsets to keep."""
    if job.inputs.dev:
        rows = msgspec.json.encode({name: ported.rows for name, ported in ports.items()})
        settings = msgspec.to_builtins(job.settings.model)
        save_folder(folder / SUBSETS_NAME, Saved(_KIND, job.recipe.target, settings, {_ROWS: rows}))


def with_subsets(
    folder: Path,
    searches: Sequence[ModelSearch],
    references: Sequence[Utterance],
    evaluations: Sequence[Evaluation],
) -> tuple[SpeechResult, ...]:
    """Each result with its `subsets`. As in García et al., they all read the same transcripts."""
    written = [row.text for row in references]
    texts = dict.fromkeys([*written, *(text for each in evaluations for text in each.transcripts)])
    parses = list(_parses(folder, searches, [Utterance(text=text) for text in texts]))

    def scored(own: _Parses, transcripts: Sequence[str]) -> SubsetOnSpeech:
        search, names, parsed = own
        text, speech = (
            getattr(score(references, [parsed[t] for t in each], intervals=False), search.measure)
            for each in (written, transcripts)
        )
        return SubsetOnSpeech(search.model, names, search.measure, text, speech)

    return tuple(
        replace(result, subsets=tuple(scored(own, transcripts) for own in parses))
        for result, transcripts in evaluations
    )


def _parses(
    folder: Path, searches: Sequence[ModelSearch], inputs: Sequence[Utterance]
) -> Iterator[_Parses]:
    if not searches:
        return
    saved = open_folder(folder / SUBSETS_NAME, [_KIND])
    parts = msgspec.json.decode(saved.files[_ROWS], type=dict[str, tuple[Utterance, ...]])
    settings = msgspec.convert(saved.settings, ModelSettings)
    for search in searches:
        parse = subset_parser(
            parts, inputs, replace(settings, kind=search.model), keep=cached_model
        )
        for best in search.best_by_size:
            yield search, best.translators, {row.text: row for row in parse(best.translators)}
