"""Answering the requests that arrive together in one call, which costs little more than one."""

import asyncio
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

AnswerAll = Callable[[Sequence[Any]], Sequence[object]]


class _Batch:
    def __init__(self, answer_all: AnswerAll) -> None:
        self.requests: list[object] = []
        self._answer_all = answer_all

    @cached_property
    def answers(self) -> Sequence[object]:
        return self._answer_all(self.requests)


class Batcher:
    """Works on the event loop. A lone request does not wait for a batch to fill."""

    def __init__(self, answer_all: AnswerAll) -> None:
        self._answer_all = answer_all
        self._open = _Batch(answer_all)

    async def answer(self, request: object) -> object:
        """This request's own answer."""
        batch, index = self._open, len(self._open.requests)
        batch.requests.append(request)
        await asyncio.sleep(0)  # the other requests that have already arrived join here
        if batch is self._open:
            self._open = _Batch(self._answer_all)
        return batch.answers[index]
