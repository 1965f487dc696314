"""What a model can learn of itself without a dev set, from training rows that it holds out."""

import dataclasses
import random
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from slu_port.core.rows import Group
from slu_port.core.utterance import Utterance
from slu_port.models.calibration import Calibration
from slu_port.models.examples import Examples
from slu_port.models.intents import fit_intents, rehearse_intents
from slu_port.models.model import NO_INTENT, Model
from slu_port.models.topic import (
    OTHER_LANGUAGE,
    SAME_LANGUAGE,
    TRANSLATED,
    UNRELATED_TEXTS,
    Allowance,
    fit_neighbours,
)

_MOST_NEIGHBOURS = 3_000
_FEWEST_FRAMES = 5
_FRAMES_TO_CALIBRATE = 50


def rehearsed(model: Model, examples: Examples) -> Model:
    """With what held-out training rows tell of its confidences, and of what is off topic."""
    if not model.settings.intents:
        return model
    data = [each for each in examples.data if each.rows or model.kind == "neural"]
    allowance = _allowance(data)
    calibration = Calibration.untuned(model.settings, translated=allowance == TRANSLATED)
    model = dataclasses.replace(model, calibration=calibration)
    spelling, seed = model.cleaner.spelling, model.settings.seed
    if model.kind == "neural":
        return _with_neighbours(model, data, allowance)
    rows = [(row, frame) for each, frame in _framed(data) for row in dict.fromkeys(each.utterances)]
    classifier = model.classifier
    if classifier is None:
        rows = [(replace(row, intent=NO_INTENT), frame) for row, frame in rows]
        classifier = fit_intents([row for row, _ in rows], spelling, seed)
    listed = tuple((row.text, row.intent, frame) for row, frame in rows if row.intent is not None)
    topic, outcomes = rehearse_intents(listed, spelling, seed, allowance)
    # With a few sentence patterns, holding one out takes away most of what there is to learn.
    if len({frame for _, frame in rows}) >= _FRAMES_TO_CALIBRATE:
        calibration = replace(calibration, intents=calibration.intents.fitted(outcomes))
    return dataclasses.replace(model, classifier=classifier, calibration=calibration, topic=topic)


def _with_neighbours(model: Model, data: Sequence[Group], allowance: Allowance) -> Model:
    sample = random.Random(0).sample(data, min(len(data), _MOST_NEIGHBOURS))
    found = {
        row.text: (row.intent, frame, row is not each.source)
        for each, frame in _framed(sample)
        for row in (each.source, _most_trusted(each))
        if row is not None
    }
    embed = model.tagger.embed  # type: ignore[union-attr]
    vectors, unrelated = embed(list(found)), embed(UNRELATED_TEXTS)
    intents, frames, heard = zip(*found.values(), strict=True)
    # A few rows that people added in the language cannot speak for it.
    heard = () if allowance == OTHER_LANGUAGE else heard
    neighbours, topic = fit_neighbours(
        vectors, intents, frames, allowance, heard, unrelated=unrelated
    )
    return dataclasses.replace(model, neighbours=neighbours, topic=topic)


def _most_trusted(versions: Group) -> Utterance | None:
    return (
        max(versions.rows, key=lambda row: (row.is_encoded, row.trust)).utterance
        if versions.rows
        else None
    )


def _allowance(data: Sequence[Group]) -> Allowance:
    """Rows from a ported file have no source, but several versions."""
    if 2 * sum(not each.rows for each in data) > len(data):
        return OTHER_LANGUAGE
    translated = sum(each.source is not None or len(each.rows) > 1 for each in data)
    return TRANSLATED if 2 * translated > len(data) else SAME_LANGUAGE


def _framed(data: Sequence[Group]) -> Iterable[tuple[Group, str]]:
    """Utterances that differ only in their values share a frame, unless that leaves too few."""
    rows = [each.source or each.rows[0].utterance for each in data]
    frames = ["".join(s.label if s else text for text, s in row.segments()) for row in rows]
    is_varied = len(set(frames)) >= _FEWEST_FRAMES
    return zip(data, frames if is_varied else [row.text for row in rows], strict=True)
