"""What a saved folder offers over HTTP, described without the web framework."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec

from slu_port.core.utterance import MAX_UTTERANCE_CHARS

MAX_BODY_BYTES = 1 << 20
MAX_BATCH_TEXTS = 1_000

Text = Annotated[str, msgspec.Meta(max_length=MAX_UTTERANCE_CHARS)]


class OneText(msgspec.Struct, forbid_unknown_fields=True):
    """One sentence. Its `id` comes back unchanged."""

    text: Text
    id: str | int | None = None


class ManyTexts(msgspec.Struct, forbid_unknown_fields=True):
    """Several sentences, answered in order."""

    texts: Annotated[list[Text], msgspec.Meta(max_length=MAX_BATCH_TEXTS)]


@dataclass(frozen=True)
class Endpoint:
    """A POST route. `answer` maps a `request` to a `response`, from any thread."""

    path: str
    summary: str
    request: Any
    response: Any
    answer: Callable[[Any], object]


@dataclass(frozen=True)
class Service:
    """One model. The page sends `OneText` to the first of its endpoints."""

    language: str
    kind: str
    endpoints: tuple[Endpoint, ...]
    quick: bool = False
    """Whether it answers a sentence in less time than handing it to a thread would take."""
