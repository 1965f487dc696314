"""The user's own translator object as an engine."""

import secrets
import threading
from collections.abc import Sequence
from typing import Any

from slu_port.core.cache import fingerprint
from slu_port.core.errors import TranslatorError
from slu_port.translators.engine import Answers, Engine, translate_plain_apart
from slu_port.translators.protocol import Mark, Marked


class CustomEngine(Engine):
    """Anything with `translate(texts)`. It is cached only if it has a `name` and a `version`."""

    def __init__(self, translator: Any) -> None:
        kind = type(translator)
        if not callable(getattr(translator, "translate", None)):
            raise TranslatorError(
                f"a {kind.__name__} is not a translator; give a SPEC such as 'apertium:fr-es', "
                "or an object with a method translate(texts)"
            )
        self._translator = translator
        self._one_call_at_a_time = threading.Lock()
        self.name = str(getattr(translator, "name", None) or kind.__name__)
        self.online = bool(getattr(translator, "online", True))
        self.keeps_marks = hasattr(translator, "translate_marked")
        self.cacheable = all(getattr(translator, field, None) for field in ("name", "version"))
        # Nothing tells two unversioned objects apart, so no stored result may ever match one.
        version = str(translator.version) if self.cacheable else secrets.token_hex()
        self.version = fingerprint(kind.__module__, kind.__qualname__, version)

    def translate(self, batch: Sequence[Marked]) -> Answers:
        return translate_plain_apart(
            batch,
            lambda texts: self._ask("translate", texts, str),
            lambda marked: list(map(_check_marks, self._ask("translate_marked", marked, Marked))),
        )

    def _ask(self, method: str, inputs: Sequence[object], kind: type) -> list[Any]:
        with self._one_call_at_a_time:
            reply = getattr(self._translator, method)(list(inputs))
            answers = [] if reply is None or isinstance(reply, str) else list(reply)
        if len(answers) != len(inputs) or not all(
            a is None or isinstance(a, kind) for a in answers
        ):
            raise TranslatorError(
                f"{self.name}: {method} gave {len(answers)} answers for {len(inputs)} inputs; "
                f"return a list with one {kind.__name__} or None for each"
            )
        return answers


def _check_marks(answer: Marked | None) -> Marked | None:
    """The answer, or None if it is blank or has a mark outside its text."""
    if answer is None or not answer.text.strip():
        return None
    marks = tuple(Mark(*map(int, mark)) for mark in answer.marks)
    inside = all(0 <= mark.start < mark.end <= len(answer.text) for mark in marks)
    return Marked(answer.text, marks) if inside else None
