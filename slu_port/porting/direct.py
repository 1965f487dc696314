"""`train`: a model straight from annotated data in its own language, with nothing to port."""

import logging
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from slu_port.core.corpus import Corpus, Resources
from slu_port.core.errors import CorpusError, OutputError
from slu_port.core.files import StrPath
from slu_port.core.held_out import HeldOut, check_same_labels
from slu_port.core.languages import language_tag
from slu_port.core.rows import make_given_rows
from slu_port.core.utterance import Utterance
from slu_port.core.written import check_replaceable, is_ours, is_output_folder
from slu_port.formats.values import merge_lists
from slu_port.lang.identifying import check_language
from slu_port.models.examples import TrainingData
from slu_port.models.kinds import FALLBACK, TEACHER
from slu_port.models.learner import Learner, make_learner
from slu_port.models.model import Model
from slu_port.models.training import train_model
from slu_port.ngram.settings import LmSettings
from slu_port.porting.recipe import is_paper
from slu_port.reading import Data, as_corpus, as_texts
from slu_port.speech.language_model import add_to_model, write_language_model
from slu_port.speech.listener import LM_NAME

logger = logging.getLogger(__name__)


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
    paper, language = is_paper(preset), language_tag(language)
    learner = make_learner(model or FALLBACK, paper=paper, seed=seed)
    if out is not None:
        _check_out(Path(out))

    def read(data: Data | None, role: str) -> Corpus:
        return _NOTHING if data is None else as_corpus(data, role=role, null_label=null_label)

    parts = [read(each, "train").check_learnable() for each in _list_corpora(corpora)]
    dev_rows, extra_rows = read(dev, "dev"), read(extra, "train").check_learnable()
    logs = _NOTHING if unlabelled is None else as_texts(unlabelled, role="train")
    for given in filter(None, (*parts, dev_rows, extra_rows, logs)):
        check_language(given.texts, language, given.place(0))
    corpus, held_out = _join_corpora(parts), HeldOut(dev_rows.texts)
    check_same_labels([*corpus, *extra_rows], dev_rows)
    if corpus and all(text in held_out for text in corpus.texts):
        raise CorpusError(
            f"{corpus.place(0)}: every row here is in the dev set too; give separate rows"
        )
    rows = make_given_rows(_sort_by_intent(held_out.drop_repeats(corpus, "the corpus")), language)
    extra_rows, logs = (
        held_out.drop_repeats(extra_rows, "--extra"),
        held_out.drop_repeats(logs, "--unlabelled"),
    )

    data, teacher = TrainingData(rows, language, corpus.resources, extra_rows), None
    wants_best = not paper and model != TEACHER and (model is None or logs)
    if wants_best and (best := _make_teacher(language, seed)):
        if model is None:
            learner = best
        else:
            teacher = train_model(data, best, dev=dev_rows)
    trained = train_model(data, learner, dev=dev_rows, unlabelled=logs, teacher=teacher).model
    trained.quantities.report()
    if out is not None:
        with TemporaryDirectory() as scratch:
            write_language_model(
                [*rows, *make_given_rows(extra_rows, language)],
                path := Path(scratch) / LM_NAME,
                language=language,
                settings=LmSettings.paper() if paper else LmSettings(),
                resources=corpus.resources,
                logs=logs.texts,
            )
            trained.save(out)
            add_to_model(path, out)
    return trained


def _check_out(out: Path) -> None:
    check_replaceable(out)
    if is_output_folder(out.parent) and is_ours(out) and any(out.iterdir()):
        raise OutputError(
            f"{out}: this is a port's model, which its report describes; choose another --out"
        )


def _make_teacher(language: str, seed: int) -> Learner[Any] | None:
    """Make the learner of the most accurate kind, or warn that it cannot be had."""
    learner = make_learner(TEACHER, seed=seed)
    if reason := learner.why_unavailable(language):
        logger.warning("Going on without the %s model, which is more accurate: %s", TEACHER, reason)
    return None if reason else learner


def _sort_by_intent(rows: Corpus) -> list[Utterance]:
    """Put each intent's rows together, in the order in which the intents first appear."""
    places = {intent: n for n, intent in enumerate(dict.fromkeys(row.intent for row in rows))}
    return sorted(rows, key=lambda row: places[row.intent])


def _list_corpora(corpora: Data | Iterable[Data]) -> list[Data]:
    if isinstance(corpora, str | PathLike | Corpus):
        return [corpora]
    items = list(corpora)
    are_rows = all(isinstance(item, Utterance) for item in items)
    return cast(list[Data], [items] if are_rows else items)


def _join_corpora(parts: Sequence[Corpus]) -> Corpus:
    resources = Resources(
        synonyms=merge_lists(item for part in parts for item in part.resources.synonyms.items()),
        lookups=merge_lists(item for part in parts for item in part.resources.lookups.items()),
        regexes=merge_lists(item for part in parts for item in part.resources.regexes.items()),
        closed_labels=frozenset().union(*(part.resources.closed_labels for part in parts)),
        open_labels=frozenset().union(*(part.resources.open_labels for part in parts)),
        kinds={label: kind for part in parts for label, kind in part.resources.kinds.items()},
        dimensions=tuple(dict.fromkeys(d for part in parts for d in part.resources.dimensions)),
        timezone=next(filter(None, (part.resources.timezone for part in parts)), None),
    )
    places = [part.place(index) for part in parts for index in range(len(part))]
    return Corpus(tuple(row for part in parts for row in part), None, resources, places=places)
