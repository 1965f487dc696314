import pytest
from hypothesis import given
from hypothesis import strategies as st

import slu_port
from slu_port.core.utterance import Span
from slu_port.formats.markup import parse_markup, to_markup
from slu_port.lang.numbers import Numbers, write_in_digits


def whole(marked, language="en", training=()):
    row, numbers = parse_markup(marked), Numbers.learn(map(parse_markup, training), language)
    return to_markup(row.with_spans(numbers.keep_whole(row.text, row.spans)))


@pytest.mark.parametrize(
    ("cut", "mended"),
    [
        ("to -[18 degrees](n)", "to [-18 degrees](n)"),
        ("(−[18](n))", "([−18](n))"),
        ("\u2011[18](n)", "[\u201118](n)"),
        ("调到-[18](n)度", "调到[-18](n)度"),
        ("pay [12](n).[50 euros](n).", "pay [12.50 euros](n)."),
        ("[1](n),500,[000](m)", "[1,500,000](n)"),
        ("only $.[99](n)", "only $[.99](n)"),
        ("[2](n) [1/2](n) or [2](n) ½ for 10 [000](n)", "[2 1/2](n) or [2 ½](n) for [10 000](n)"),
        ("[１](n)，５００円", "[１，５００](n)円"),
        ("owe -$[5](n)", "owe [-$5](n)"),
        ("1/[2](n) cup at [10](t):30", "[1/2](n) cup at [10:30](t)"),
        ("1\u202f[500](n) and [١٢](n)٫٥", "[1\u202f500](n) and [١٢٫٥](n)"),
    ],
)
def test_a_span_holds_the_whole_of_a_number_and_its_sign(cut, mended):
    assert whole(cut) == mended


@pytest.mark.parametrize(
    "marked",
    [
        *("[2](n)-[3](n) nights", "gate A-[4](n)", "5%-[10](n)%", "for [3](n).", "wait...[3](n)"),
        *("[1](n), [2](n)", "a - [3](n)", "[2](n) [500](m) ml bottles", "ב-[18](n)"),
        *("tables [1](n),[2](n),[3](n)", "at [5](hour):[30](minute)"),
    ],
)
def test_dashes_and_stops_that_are_no_part_of_a_number_stay_outside(marked):
    assert whole(marked) == marked


def test_spaces_part_the_thousands_where_commas_do_not():
    assert whole("[1](n) [500](n) euros en 2 2027", "fr") == "[1 500](n) euros en 2 2027"


def test_two_concepts_may_meet_at_a_space():
    assert whole("[2](count) [500 ml](size)", "fr") == "[2](count) [500 ml](size)"


def test_a_slip_in_training_does_not_teach_cutting():
    assert whole("[7](n).25", training=["pay [12](n).50", "-[3](n)"]) == "[7.25](n)"


def test_a_corpus_may_itself_part_digits_for_some_labels():
    training = ["at [10](hour):00", "at [10](hour).[30](minute)"]
    for marked in ("[9](hour):00", "[9](hour).[15](minute)"):
        assert whole(f"{marked} for [1](n):2", training=training) == f"{marked} for [1:2](n)"


@given(st.text("12-.,: a", min_size=1, max_size=12), st.data())
def test_widened_spans_never_overlap_and_lose_no_character(text, data):
    starts = sorted(data.draw(st.sets(st.integers(0, len(text) - 1))))
    spans = Numbers.learn([], "fr").keep_whole(text, [Span(n, n + 1, "n") for n in starts])
    covered = [offset for span in spans for offset in range(span.start, span.end)]
    assert covered == sorted(set(covered)) and set(starts) <= set(covered)


@pytest.mark.parametrize("kind", ["crf", "two-level", "neural"])
def test_a_model_of_whole_numbers_cuts_no_other_number(kind):
    lines = [f"set it to [{n}](amount) please" for n in (3, 12, 18, 25, 40, 50, 99, 100, 500, 1)]
    model = slu_port.train([*map(parse_markup, lines)] * 2, language="en", model=kind)
    typed = ["-18", "12.50", "1,500", ".99"]
    parsed = model.parse([f"set it to {number} please" for number in typed])
    found = [[(row.surface(span), span.value) for span in row.spans] for row in parsed]
    assert found == [[each] for each in zip(typed, ["-18", "12.5", "1500", "0.99"], strict=True)]


def test_a_word_that_differs_from_a_number_by_an_accent_is_not_written_in_digits():
    assert write_in_digits("ön kapıyı on üç kez aç", "tr") == "ön kapıyı 13 kez aç"
