import pytest

from slu_port.core.rows import Origin, Row
from slu_port.formats.markup import to_markup
from slu_port.transfer.edges import follow_parses
from tests.models.toy import row


def translation(markup, source, origin=Origin.MACHINE):
    said = row(markup)
    return Row(said, "es", origin, row(source), span_sources=tuple(range(len(said.spans))))


def mend(markups, parses, origin=Origin.MACHINE):
    table = [translation(markup, "[one](a) [two](b)", origin) for markup in markups]
    done = follow_parses(table, {parse.text: parse for parse in map(row, parses)})
    return [to_markup(each.utterance) for each in done]


def test_a_concept_takes_the_edges_that_the_source_model_draws():
    assert mend(["a [las dos](time) hoy"], ["a las [dos](time) [hoy](date)"]) == [
        "a las [dos](time) hoy"
    ]


@pytest.mark.parametrize(
    ("transferred", "parse"),
    [
        ("a [las dos](time)", "a las [dos](date)"),
        ("a [las dos](time) o tres", "a las dos o [tres](time)"),
        ("de [dos a tres](time)", "de [dos](time) a [tres](time)"),
        ("[hoy](date) [tarde](time)", "[hoy tarde](date)"),
    ],
    ids=["another label", "other words", "two concepts", "into its neighbour"],
)
def test_a_parse_that_says_something_else_changes_nothing(transferred, parse):
    assert mend([transferred], [parse]) == [transferred]


def test_what_a_person_wrote_stays():
    assert mend(["a [las dos](time)"], ["a las [dos](time)"], Origin.PERSON) == [
        "a [las dos](time)"
    ]


def test_texts_that_were_not_read_get_the_usual_move():
    markups = [f"a [las {hour}](time)" for hour in ("dos", "tres", "seis")]
    others = ["a [las vegas](city)", "a [las](time)"]
    done = mend(markups + others, ["a las [dos](time)", "a las [tres](time)"])
    assert done[2:] == ["a las [seis](time)", *others]


def test_kept_words_and_fixed_labels_stay():
    target = "con [Ana](person) a [las dos](time) en [la playa](place)"
    data = [translation(target, "with [ana](person) at [two](time) on [the beach](place)")]
    parse = row("[con Ana](person) a las [dos](time) en la [playa](place)")
    [done] = follow_parses(data, {parse.text: parse}, {"place"})
    assert to_markup(done.utterance) == "con [Ana](person) a las [dos](time) en [la playa](place)"
