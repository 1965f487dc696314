import asyncio

from slu_port.server.batching import Batcher


def test_requests_that_arrive_together_share_one_call_and_get_their_own_answers():
    calls = []

    def shout(requests):
        calls.append(list(requests))
        return [request.upper() for request in requests]

    async def ask():
        batcher = Batcher(shout)
        return [*await asyncio.gather(*map(batcher.answer, "abc")), await batcher.answer("d")]

    assert asyncio.run(ask()) == ["A", "B", "C", "D"]
    assert calls == [["a", "b", "c"], ["d"]]
