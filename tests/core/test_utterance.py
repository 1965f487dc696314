import pytest

from slu_port.core.errors import CorpusError
from slu_port.core.utterance import MAX_UTTERANCE_CHARS, Segment, Span, Utterance, checked

ROW = Utterance(id=7, text="dos noches en Málaga", spans=(Span(0, 10, "n"), Span(14, 20, "city")))


def test_segments_give_the_utterance_back():
    assert ROW.with_segments(ROW.segments()) == ROW


def test_spans_follow_their_segments():
    moved = ROW.with_segments([Segment("in", None), Segment("Lyon", ROW.spans[1])], " ")
    assert (moved.text, moved.spans) == ("in Lyon", (Span(3, 7, "city"),))


def test_spans_are_put_in_order():
    assert checked(Utterance(id=7, text=ROW.text, spans=ROW.spans[::-1]), "f:1") == ROW


@pytest.mark.parametrize(
    ("spans", "complaint"),
    [
        ((Span(0, 5, "a"), Span(4, 8, "b")), "overlap"),
        ((Span(-1, 2, "a"),), "outside"),
        ((Span(2, 99, "a"),), "outside"),
        ((Span(2, 2, "a"),), "empty"),
        ((Span(3, 4, "a"),), "white space"),
        ((Span(0, 3, ""),), "no label"),
    ],
)
def test_a_bad_span_is_refused_with_its_place(spans, complaint):
    with pytest.raises(CorpusError, match=f"f:3: .*{complaint}"):
        checked(Utterance(text=ROW.text, spans=spans), "f:3")


def test_an_overlong_utterance_is_refused():
    with pytest.raises(CorpusError, match="split it"):
        checked(Utterance(text="a" * (MAX_UTTERANCE_CHARS + 1)), "f:1")


def test_json_always_has_spans():
    assert Utterance(text="sí").to_json() == '{"text":"sí","spans":[]}'
