import pytest

from slu_port.core.errors import SettingsError
from tests.transfer.fakes import Marking, WordByWord, corpus_of, port, shown


def by_markers(line, reply):
    corpus = corpus_of(line)
    return port(corpus, Marking({corpus[0].text: reply}), method="markers")


def test_labels_follow_their_words_into_another_order():
    ported = by_markers("a [red](color) [car](thing)", "un [coche](1) [rojo](0)")
    assert shown(ported.rows) == ["un [coche](thing) [rojo](color)"]


def test_a_span_in_two_pieces_around_a_preposition_is_one_concept():
    ported = by_markers("[bank card](method)", "[tarjeta](0) de [banco](0)")
    assert shown(ported.rows) == ["[tarjeta de banco](method)"]


def test_a_span_may_end_inside_a_word():
    ported = by_markers("to [Chennai](city)", "[சென்னை](0)க்கு")
    assert shown(ported.rows) == ["[சென்னை](city)க்கு"]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("dos noches en [Oslo](1)", "marker lost"),
        ("[dos](0) que son unas [noches](0) en [Oslo](1)", "span split"),
        ("[dos](0) [Oslo](1) [noches](0)", "spans overlap"),
        (None, "sentence not translated"),
    ],
)
def test_broken_markers_are_a_counted_drop(reply, reason):
    ported = by_markers("[two nights](stay) in [Oslo](city)", reply)
    assert ported.rows == ()
    assert ported.counts.by_reason[reason].dropped == 1


def test_an_absorbed_preposition_is_taken_out_and_the_spans_own_article_stays():
    corpus = corpus_of("fly to [Oslo](city)", "fly to [a bank](place)", "to a [car](thing)")
    replies = {"fly to Oslo": "vuela [a Oslo](0)", "fly to a bank": "vuela [a un banco](0)"}
    ported = port(corpus, Marking(replies), method="markers")
    assert shown(ported.rows[:2]) == ["vuela a [Oslo](city)", "vuela a [un banco](place)"]
    assert ported.counts.by_reason["span took in a neighbour"].repaired == 2


def test_asking_for_markers_that_a_translator_cannot_carry_names_the_other_methods():
    with pytest.raises(SettingsError, match=r"cannot carry markers.*projection"):
        port(corpus_of("hello"), WordByWord(), method="markers")
