import pytest

from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Span, Utterance
from slu_port.formats.markup import parse_markup, to_markup


@pytest.mark.parametrize(
    ("markup", "text", "span"),
    [
        ("to [Lyon](city)", "to Lyon", Span(3, 7, "city")),
        ("[LA](city:Los Angeles)", "LA", Span(0, 2, "city", "Los Angeles")),
        ('[LA]{"entity": "c", "role": "to", "group": 1}', "LA", Span(0, 2, "c", None, "to", "1")),
        ("订[后天](date)的房间", "订后天的房间", Span(1, 3, "date")),
        ("[சென்னை](city)க்கு", "சென்னைக்கு", Span(0, 6, "city")),
        ("[2] à [Pau](+localisation-ville)", "[2] à Pau", Span(6, 9, "+localisation-ville")),
        (r"\[a\](b) [c](d)", "[a](b) c", Span(7, 8, "d")),
    ],
)
def test_markup_gives_the_text_and_its_span(markup, text, span):
    assert parse_markup(markup) == Utterance(text=text, spans=(span,))


@pytest.mark.parametrize(
    "markup",
    ["[Lyon](city", "Lyon](city)", "[Lyon] (city)", "[](city)", "[a]{city}", "[a [b](c)](d)"],
)
def test_broken_markup_is_never_read_as_unlabelled_text(markup):
    with pytest.raises(CorpusError, match=r"^sheet:3: "):
        parse_markup(markup, "sheet:3")


def test_harmless_brackets_are_not_escaped():
    assert to_markup(Utterance(text="habitación [2]")) == "habitación [2]"
