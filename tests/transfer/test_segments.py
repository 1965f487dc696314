import pytest

from tests.transfer.fakes import WordByWord, corpus_of, drop_reasons, port, shown


def by_segments(line, translator):
    return port(corpus_of(line), translator, method="segments")


def test_each_segment_is_translated_on_its_own_and_the_sentence_as_a_whole():
    ported = by_segments("a [red](color) car", WordByWord({"a red car": "un coche rojo"}))
    assert shown(ported.rows) == ["un [rojo](color) coche"]
    assert ported.sentences == ("un coche rojo",)


def test_digits_and_punctuation_pass_through_and_are_never_sent():
    translator = WordByWord()
    assert shown(by_segments("in [204](room)?", translator).rows) == ["en [204](room)?"]
    assert translator.asked == ["in", "in 204?"]


@pytest.mark.parametrize("reply", ["", " ", None])
def test_an_empty_translation_is_a_counted_drop_and_never_an_empty_span(reply):
    ported = by_segments("[two nights](stay) in Oslo", WordByWord({"two nights": reply}))
    assert ported.rows == ()
    assert drop_reasons(ported) == ["segment not translated"]
    assert ported.counts.by_label["stay"].dropped == 1


@pytest.mark.parametrize(
    ("line", "fixed", "expected"),
    [
        ("l'[hôtel](place)", {"l'": "el", "hôtel": "hotel"}, "el [hotel](place)"),
        (
            "订[后天](date)的房间",
            {"订": "book", "后天": "Monday", "的房间": "room"},
            "book [Monday](date) room",
        ),
        ("book [Monday](date)", {"book": "订", "Monday": "周一"}, "订[周一](date)"),
        ("[சென்னை](city)க்கு", {"சென்னை": "Chennai", "க்கு": "to"}, "[Chennai](city) to"),
    ],
)
def test_segments_are_joined_as_the_target_script_needs(line, fixed, expected):
    assert shown(by_segments(line, WordByWord(fixed)).rows) == [expected]
