"""`train` and `suggest` for data given as files or as rows."""

from collections.abc import Iterable, Sequence
from os import PathLike
from typing import cast

from msgspec.structs import replace

from slu_port.core.corpus import Corpus, Resources
from slu_port.core.errors import CorpusError, SettingsError
from slu_port.core.files import StrPath
from slu_port.core.languages import language_tag
from slu_port.core.parser import Parser
from slu_port.core.utterance import Utterance
from slu_port.core.written import check_replaceable
from slu_port.formats.reading import as_corpus, as_texts
from slu_port.models.model import Model
from slu_port.models.settings import ModelSettings
from slu_port.models.suggestion import most_useful
from slu_port.models.training import train_model

Data = StrPath | Iterable[Utterance]
Texts = StrPath | Iterable[Utterance | str]


def train(
    corpora: Data | Iterable[Data],
    *,
    language: str,
    model: str = "crf",
    dev: Data | None = None,
    extra: Data | None = None,
    unlabelled: Texts | None = None,
    preset: str = "default",
    seed: int = 0,
    null_label: str | None = None,
    out: StrPath | None = None,
) -> Model:
    """Train on one corpus or several, each a path or rows. With `out`, save the model there."""
    if preset not in ("default", "paper"):
        raise SettingsError(f"{preset!r} is not a preset; choose default or paper")
    settings = ModelSettings.paper(model) if preset == "paper" else ModelSettings(model)
    if out is not None:
        check_replaceable(out)

    def read(data: Data | None, role: str) -> Corpus:
        return Corpus(()) if data is None else as_corpus(data, role=role, null_label=null_label)

    trained = train_model(
        _joined([read(each, "train") for each in _several(corpora)]),
        language_tag(language),
        replace(settings, seed=seed),
        dev=read(dev, "dev"),
        extra=read(extra, "train"),
        unlabelled=() if unlabelled is None else as_texts(unlabelled, role="train"),
    )
    if out is not None:
        trained.save(out)
    return trained


def suggest(
    model: Parser, unlabelled: Texts, *, count: int = 250, labelled: Data | None = None
) -> list[Utterance]:
    """The utterances most worth labelling, best first, with the model's labels to correct."""
    done = () if labelled is None else as_corpus(labelled, role="train")
    chosen = most_useful(model, as_texts(unlabelled, role="train"), count, labelled=done)
    if not chosen:
        raise CorpusError("the unlabelled text has no new utterance with words; give more text")
    return chosen


def _several(corpora: Data | Iterable[Data]) -> list[Data]:
    if isinstance(corpora, str | PathLike | Corpus):
        return [corpora]
    items = list(corpora)
    are_rows = all(isinstance(item, Utterance) for item in items)
    return cast(list[Data], [items] if are_rows else items)


def _joined(parts: Sequence[Corpus]) -> Corpus:
    """Ids are kept: rows that share one, as in a ported corpus, are versions of one utterance."""
    synonyms = _merged(part.resources.synonyms.items() for part in parts)
    lookups = _merged(part.resources.lookups.items() for part in parts)
    return Corpus(tuple(row for part in parts for row in part), None, Resources(synonyms, lookups))


def _merged(tables: Iterable[Iterable[tuple[str, tuple[str, ...]]]]) -> dict[str, tuple[str, ...]]:
    merged: dict[str, tuple[str, ...]] = {}
    for table in tables:
        for name, values in table:
            merged[name] = merged.get(name, ()) + values
    return merged
