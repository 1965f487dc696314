"""Training rows from unlabelled text, labelled by the model itself."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from slu_port.core.utterance import MAX_UTTERANCE_CHARS, Utterance
from slu_port.models.calibration import Calibration
from slu_port.models.model import Model

_SURE = 0.6


def self_labelled(teacher: Model, unlabelled: Sequence[str | Utterance]) -> list[Utterance]:
    """The teacher's parses of the distinct texts, without those in which it doubts anything."""
    texts = dict.fromkeys(item if isinstance(item, str) else item.text for item in unlabelled)
    frank = dataclasses.replace(teacher, calibration=Calibration())
    parsed = frank.parse([text for text in texts if len(text) <= MAX_UTTERANCE_CHARS])
    return [
        replace(row, id=f"unlabelled {number}")
        for number, row in enumerate(parsed)
        if _is_sure(row)
    ]


def _is_sure(row: Utterance) -> bool:
    confidences = [row.intent_confidence, *(span.confidence for span in row.spans)]
    return all(confidence is None or confidence >= _SURE for confidence in confidences)
