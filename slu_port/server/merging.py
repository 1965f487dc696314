"""Parsing the sentences that arrive together in one call, which costs little more than one."""

import asyncio
from functools import cached_property

from fastapi.concurrency import run_in_threadpool

from slu_port.core.parser import Parser
from slu_port.core.utterance import Utterance

_SHORT_CHARS = 1_000


class _Batch:
    def __init__(self, parser: Parser) -> None:
        self.rows: list[Utterance] = []
        self._parser = parser

    @cached_property
    def parsed(self) -> list[Utterance]:
        return self._parser.parse(self.rows)


class Merger:
    """Short sentences for a CRF share a call, on the event loop. None waits for others to come."""

    def __init__(self, parser: Parser) -> None:
        self._parser, self._open = parser, _Batch(parser)

    async def parse(self, row: Utterance) -> Utterance:
        """The same answer as the row would get alone."""
        # The other kinds are slow, and a neural model's answer can depend on its batch.
        if self._parser.kind != "crf" or len(row.text) > _SHORT_CHARS:
            return (await run_in_threadpool(self._parser.parse, [row]))[0]
        batch, index = self._open, len(self._open.rows)
        batch.rows.append(row)
        await asyncio.sleep(0)  # the requests that have already arrived join here
        if batch is self._open:
            self._open = _Batch(self._parser)
        return batch.parsed[index]
