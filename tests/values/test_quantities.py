from datetime import date

import pytest
from msgspec.structs import replace

from slu_port import load_model
from slu_port.core.corpus import NO_QUANTITY, Resources
from slu_port.core.rows import make_given_rows
from slu_port.formats.built_ins import find_kinds
from slu_port.values.quantities import Quantities
from tests.models.toy import row, trained


def learn(wordings, **resources):
    rows = [row(f"say [{words}](x)") for words in wordings.split(";")]
    return Quantities.learn(make_given_rows(rows, "en"), Resources(**resources), "es")


def complete(markup, language="es", value=None, signed=(), **kinds):
    tagged = row(markup)
    quantities = Quantities(language, kinds or {"x": "number"}, frozenset(signed))
    spans = quantities.complete(tagged.text, [replace(s, value=value) for s in tagged.spans])
    return [(tagged.surface(span), span.value) for span in spans]


@pytest.mark.parametrize(
    ("wordings", "kind"),
    [
        ("two;35;1000", "number"),
        ("$5;twenty euros;30", "amount"),
        ("5 minutes;half an hour", "duration"),
        ("tomorrow;March 3rd;6 pm", "time"),
        ("monday;friday;monday;friday;monday", None),
        ("28013;90210", None),
        ("08001;5;7", None),
        ("555 0100;555 0199", None),
        ("two;small;large", None),
        ("5 m;10 m;200 m", None),
        ("4K;8K;720", None),
        ("HG-20417;QX-48213", None),
        ("A12;D14;B7", None),
        ("5 kg;20 kg;40 pounds", None),
    ],
)
def test_a_labels_kind_is_inferred_from_its_mentions(wordings, kind):
    assert learn(wordings).kinds.get("x") == kind


def test_what_the_project_declares_wins():
    assert learn("a lot", kinds={"x": "amount"}).kinds == {"x": "amount"}
    assert not learn("1;2", kinds={"x": NO_QUANTITY}).kinds
    assert not learn("one;two", lookups={"x": ("one", "two")}).kinds


def test_the_platforms_types_have_kinds():
    kinds = {
        "sys.unit-currency": "amount",
        "sys.date-time": "time",
        "AMAZON.NUMBER": "number",
        "snips/duration": "duration",
        "Quantity.Ordinal": "number",
        "DateTime": "time",
        "sys.zip-code": NO_QUANTITY,
    }
    assert find_kinds((name, name) for name in (*kinds, "number")) == kinds


@pytest.mark.parametrize(
    "markup",
    ["en [treinta](x) y [cinco](x) min", "en treinta y [cinco](x)", "[treinta](x) y [cinco](y)"],
)
def test_the_parts_of_a_number_become_one_span(markup):
    assert complete(markup, value="5", x="number", y="number") == [("treinta y cinco", "35")]


@pytest.mark.parametrize(
    ("language", "words", "value"),
    [
        ("es", "al 50%", "50"),
        ("ko", "30도로", "30"),
        ("ko", "삼십도로", "30"),
        ("ko", "조금", None),
        ("fi", "5:een", "5"),
        ("de", "20 grad", "20"),
        ("es", "medio millón", None),
        ("es", "treinta segundos", "30"),
        ("es", "2 o 3", None),
        ("es", "5 m", None),
        ("es", "d14", None),
        ("es", "08001", "08001"),
        ("es", "05", "5"),
    ],
)
def test_a_span_has_the_value_of_its_only_number(language, words, value):
    assert complete(f"[{words}](x)", language) == [(words, value)]


def test_a_quarter_of_an_hour_is_no_fourth():
    assert complete("un [cuarto](x) de hora") == [("cuarto", None)]
    assert complete("el [cuarto](x) piso") == [("cuarto", "4")]


def test_train_says_which_labels_are_quantities(cli, saved, tmp_path):
    rows = saved("rows.yml", "nlu:\n- intent: a\n  examples: |\n    - for [2](n)\n    - [six](n)\n")
    result = cli("train", rows, "--out", tmp_path / "model", "--lang", "en", "--model", "crf")
    assert "n (number)" in result.stderr


def test_only_words_that_cannot_be_read_are_left_to_the_encoder():
    quantities = Quantities("es", {"level": "number", "day": "time"})
    wordings = {"maximum": "100", "at least two": "2"}
    assert quantities.drop_readable("level", wordings, "en") == {"maximum": "100"}
    assert quantities.drop_readable("day", {"soon": "2019-01-01"}, "en") == {}


@pytest.mark.parametrize(
    ("language", "markup", "value"),
    [
        ("de", "[anderthalb tausend euro](x)", None),
        ("es", "[unos 20 euros](x)", "20"),
        ("es", "[veinte euros con cincuenta](x)", "20.5"),
        ("es", "[9 euros](x) con [99](x)", "9.99"),
    ],
)
def test_an_amount_has_its_whole_value_or_none(language, markup, value):
    assert [found for _, found in complete(markup, language, x="amount")] == [value]


def test_an_hour_is_on_the_day_that_another_span_names():
    found = complete("el [3/5/2091](x) un tren [a las 9](y)", x="time", y="time")
    assert [value for _, value in found] == ["2091-05-03", "2091-05-03T09:00"]


def test_an_annotated_number_wins():
    assert complete("[1/2](x) hora", value="30") == [("1/2", "30")]
    assert complete("[1.500](x)", value="1.500") == [("1.500", "1500")]  # they were their own value


def test_a_minus_that_the_tagger_left_out_counts_only_where_negatives_were_seen():
    assert complete("al menos [2](x)") == [("2", None)]
    assert complete("a menos [18](x)", signed=["x"]) == [("menos 18", "-18")]


def test_a_span_is_not_widened_over_another_concept():
    assert complete("[2 horas](x) y [5 minutos](y)", x="duration", y="duration") == [
        ("2 horas", "7200"),
        ("5 minutos", "300"),
    ]


@pytest.mark.parametrize(
    ("language", "kind", "markup", "values"),
    [
        ("es", "amount", "entre [20 euros](x) y [30 euros](x)", ["20", "30"]),
        ("en", "amount", "between [$20](x) and [30](x) please", ["20", "30"]),
        ("en", "amount", "[$20](x) [30 bucks](x)", ["20", None]),
        ("en", "number", "between [one hundred](x) and [two hundred](y)", ["100", "200"]),
        ("es", "number", "quiero [2](x) [500](y) ml", ["2", "500"]),
        ("es", "number", "quiero [2](x) 500 ml", ["2"]),
        ("en", "number", "[2](x) [3/4](y) inch bolts", ["2", "0.75"]),
        ("en", "duration", "between [5 minutes](x) and [10 minutes](x)", ["300", "600"]),
    ],
)
def test_separate_quantities_stay_apart(language, kind, markup, values):
    assert [value for _, value in complete(markup, language, x=kind, y=kind)] == values


def test_a_date_is_never_one_that_was_learned():
    before = date.today().isoformat()
    ((_, value),) = complete("[hoy](x)", value="2019-01-01", x="time")
    assert value in (before, date.today().isoformat())
    assert complete("[ya mismo](x)", value="2019-01-01", x="time") == [("ya mismo", None)]


def test_a_saved_model_gives_an_amount_its_value_and_currency(tmp_path):
    amounts = ("5 euros", "diez euros", "30 dólares", "dos libras")
    trained([row(f"paga [{each}](sum) ya", "pay") for each in amounts]).save(tmp_path / "model")
    (span,) = load_model(tmp_path / "model").parse(["paga ciento diez euros ya"])[0].spans
    assert (span.value, span.unit) == ("110", "EUR")
