"""What a saved folder offers over HTTP, described without the web framework."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec

from slu_port.core.utterance import MAX_UTTERANCE_CHARS
from slu_port.server.batching import AnswerAll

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
    answer_all: AnswerAll | None = None
    """Answers many short requests at once; only for a fast model that a batch cannot sway."""


@dataclass(frozen=True)
class Service:
    """One model. The page sends `OneText` to the first of its endpoints."""

    language: str
    kind: str
    endpoints: tuple[Endpoint, ...]

    def path_of(self, endpoint: Endpoint) -> str:
        """An endpoint's full path, under the language."""
        return f"/{self.language}{endpoint.path}"
