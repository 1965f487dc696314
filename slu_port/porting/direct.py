"""`train`: a model straight from annotated data in its own language, with nothing to port."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from msgspec.structs import replace

from slu_port.core.corpus import Corpus, Resources
from slu_port.core.errors import CorpusError, OutputError, SettingsError
from slu_port.core.files import StrPath
from slu_port.core.held_out import HeldOut, check_same_labels
from slu_port.core.languages import language_tag
from slu_port.core.manifest import save_folder
from slu_port.core.utterance import Utterance
from slu_port.core.versions import Versions
from slu_port.core.written import check_replaceable, is_ours, is_output_folder
from slu_port.lang.identifying import check_language
from slu_port.models.model import Model
from slu_port.models.neural.settings import why_unavailable
from slu_port.models.settings import ModelSettings
from slu_port.models.training import train_model
from slu_port.ngram.settings import LmSettings
from slu_port.porting.lm_file import LM_NAME, as_model_file, write_language_model
from slu_port.reading import as_corpus, as_texts

logger = logging.getLogger(__name__)

Data = StrPath | Iterable[Utterance]

_NOTHING = Corpus(())


def train(
    corpora: Data | Iterable[Data],
    *,
    language: str,
    model: str | None = None,
    dev: Data | None = None,
    extra: Data | None = None,
    unlabelled: StrPath | Iterable[Utterance | str] | None = None,
    preset: str = "default",
    seed: int = 0,
    null_label: str | None = None,
    out: StrPath | None = None,
) -> Model:
    """Train on one corpus or several, each a path or rows; by default, the best `model` to be had.

    With `out`, the model is saved there, with a language model for speech recognition.
    """
    if preset not in ("default", "paper"):
        raise SettingsError(f"{preset!r} is not a preset; choose default or paper")
    paper, language = preset == "paper", language_tag(language)
    settings = replace((ModelSettings.paper if paper else ModelSettings)(model or "crf"), seed=seed)
    if out is not None:
        _check_out(Path(out))

    def read(data: Data | None, role: str) -> Corpus:
        return _NOTHING if data is None else as_corpus(data, role=role, null_label=null_label)

    parts = [read(each, "train") for each in _several(corpora)]
    dev_rows, extra_rows = read(dev, "dev"), read(extra, "train")
    logs = _NOTHING if unlabelled is None else as_texts(unlabelled, role="train")
    for rows in filter(None, (*parts, dev_rows, extra_rows, logs)):
        check_language(rows.texts, language, rows.place(0))
    corpus, held_out = _joined(parts), HeldOut(dev_rows.texts)
    check_same_labels([*corpus, *extra_rows], dev_rows)
    if corpus and all(text in held_out for text in corpus.texts):
        raise CorpusError(
            f"{corpus.place(0)}: every row here is in the dev set too; give separate rows"
        )
    data = _utterances(_unseen(corpus, held_out, "the corpus"))
    extra_rows, logs = (
        _unseen(extra_rows, held_out, "--extra"),
        _unseen(logs, held_out, "--unlabelled"),
    )

    fit = partial(
        train_model, data, language, resources=corpus.resources, dev=dev_rows, extra=extra_rows
    )
    neural, teacher = replace(settings, kind="neural"), None
    if not paper and model != "neural" and (model is None or logs) and _can_train(neural, language):
        settings, teacher = (neural, None) if model is None else (settings, fit(neural))
    trained = fit(settings, unlabelled=logs, teacher=teacher).model
    if out is not None:
        with TemporaryDirectory() as scratch:
            write_language_model(
                [*data, *Versions.given(extra_rows)],
                path := Path(scratch) / LM_NAME,
                language=language,
                settings=LmSettings.paper() if paper else LmSettings(),
                resources=corpus.resources,
                logs=logs.texts,
            )
            saved = trained.saved()
            save_folder(out, saved._replace(files={**saved.files, **as_model_file(path)}))
    return trained


def _check_out(out: Path) -> None:
    check_replaceable(out)
    if is_output_folder(out.parent) and is_ours(out) and any(out.iterdir()):
        raise OutputError(
            f"{out}: this is a port's model, which its report describes; choose another --out"
        )


def _can_train(neural: ModelSettings, language: str) -> bool:
    if reason := why_unavailable(neural.neural, language):
        logger.warning("Going on without the neural model, which is more accurate: %s", reason)
    return reason is None


def _unseen(rows: Corpus, held_out: HeldOut, name: str) -> Corpus:
    kept, note = held_out.kept(rows.texts, name)
    if note:
        logger.warning(note)
    return rows.only(kept)


def _utterances(rows: Corpus) -> list[Versions]:
    """Two files may number their rows alike, but versions of one utterance share its intent too."""
    by_intent = defaultdict(list)
    for row in rows:
        by_intent[row.intent].append(row)
    return [each for own in by_intent.values() for each in Versions.given(own)]


def _several(corpora: Data | Iterable[Data]) -> list[Data]:
    if isinstance(corpora, str | PathLike | Corpus):
        return [corpora]
    items = list(corpora)
    are_rows = all(isinstance(item, Utterance) for item in items)
    return cast(list[Data], [items] if are_rows else items)


def _joined(parts: Sequence[Corpus]) -> Corpus:
    resources = Resources(
        synonyms=_merged(part.resources.synonyms for part in parts),
        lookups=_merged(part.resources.lookups for part in parts),
        closed_labels=frozenset().union(*(part.resources.closed_labels for part in parts)),
        open_labels=frozenset().union(*(part.resources.open_labels for part in parts)),
    )
    places = [part.place(index) for part in parts for index in range(len(part))]
    return Corpus(tuple(row for part in parts for row in part), None, resources, places=places)


def _merged(tables: Iterable[Mapping[str, tuple[str, ...]]]) -> dict[str, tuple[str, ...]]:
    merged: dict[str, tuple[str, ...]] = {}
    for table in tables:
        for name, values in table.items():
            merged[name] = merged.get(name, ()) + values
    return merged
