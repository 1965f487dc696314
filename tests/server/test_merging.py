import asyncio

import pytest

from slu_port.core.utterance import Utterance
from slu_port.server.services import Merger


@pytest.mark.parametrize(("kind", "sizes"), [("crf", [1, 1, 3]), ("neural", [1] * 5)])
def test_only_a_crfs_short_sentences_share_a_call(parser, kind, sizes):
    rows = [Utterance(id=n, text=text) for n, text in enumerate(["a", "banco", "b" * 2_000, "c"])]
    expected, parse, calls = parser.parse([*rows, rows[0]]), parser.parse, []
    parser.kind, parser.parse = kind, lambda batch: calls.append(len(batch)) or parse(batch)

    async def together_then_alone(merger):
        return [*await asyncio.gather(*map(merger.parse, rows)), await merger.parse(rows[0])]

    assert asyncio.run(together_then_alone(Merger(parser))) == expected
    assert sorted(calls) == sizes
