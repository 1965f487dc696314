import pytest

from slu_port.core.versions import Version, Versions
from slu_port.formats.markup import to_markup
from slu_port.models.neural.mending import mended
from tests.models.toy import row


def mend(markups, parses, translator="t"):
    data = [Versions(None, (Version(row(m), "markers", 1.0, (0,), translator),)) for m in markups]
    done = mended(data, {parse.text: parse for parse in map(row, parses)})
    return [to_markup(each.rows[0]) for each in done]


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
    assert mend(["a [las dos](time)"], ["a las [dos](time)"], "") == ["a [las dos](time)"]


def test_texts_that_were_not_read_get_the_usual_move():
    markups = [f"a [las {hour}](time)" for hour in ("dos", "tres", "seis")]
    others = ["a [las vegas](city)", "a [las](time)"]
    done = mend(markups + others, ["a las [dos](time)", "a las [tres](time)"])
    assert done[2:] == ["a las [seis](time)", *others]


def test_kept_words_and_fixed_labels_stay():
    target = row("con [Ana](person) a [las dos](time) en [la playa](place)")
    version = Version(target, "markers", 1.0, (0, 1, 2), "t")
    data = [Versions(row("with [ana](person) at [two](time) on [the beach](place)"), (version,))]
    parse = row("[con Ana](person) a las [dos](time) en la [playa](place)")
    [done] = mended(data, {parse.text: parse}, {"place"})
    assert to_markup(done.rows[0]) == "con [Ana](person) a las [dos](time) en [la playa](place)"
