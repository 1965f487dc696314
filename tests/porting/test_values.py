"""The values that a port's model and data end up with, whoever wrote the rows and in what file."""

import openpyxl
import pytest
from msgspec.structs import replace

import slu_port
from slu_port.core.errors import CorpusError
from slu_port.formats.markup import parse_markup, to_markup
from tests.porting.conftest import Dictionary
from tests.review.test_review import column, edit

WORDS = {
    **{"london": "Londres", "paris": "París", "red": "rojo", "blue": "azul", "to": "a"},
    **{"from": "de", "fly": "vuela", "a": "una", "lamp": "lámpara", "pay": "paga", "with": "con"},
    **{"paypal": "PayPal", "mario": "Mario", "call": "llama", "grandfather": "abuelo"},
    **{"grandmother": "abuela"},
}
TRIP = (
    'fly from [London]{"entity": "city", "role": "from"} to [Paris]{"entity": "city", "role": "to"}'
)
LINES = {
    "fly": [
        *(f"{verb} to [{city}](city)" for verb in ("fly", "go") for city in ("London", "Paris")),
        TRIP,
    ],
    "buy": [
        f"{verb} a [{c}](color) lamp" for verb in ("buy", "get", "add") for c in ("red", "blue")
    ],
    "pay": [f"{verb} with [PayPal](method)" for verb in ("pay", "buy", "order", "get", "settle")],
    "call": [
        f"{verb} [{who}](who)"
        for verb in ("call", "ring")
        for who in ("Mario", "grandfather", "grandmother")
    ],
}
ROWS = [replace(parse_markup(line), intent=intent) for intent in LINES for line in LINES[intent]]


@pytest.fixture
def port(options):
    def run(rows=ROWS, words=WORDS, **more):
        english = {"source": "en", "translators": [Dictionary("words", words)]}
        return slu_port.port(rows, **options | english | more)

    return run


def values(folder, text):
    return [span.value for span in slu_port.load_model(folder).parse([text])[0].spans]


def written(options, text):
    rows = slu_port.read_corpus(options["out"] / "train.jsonl")
    return [(s.value, s.role) for row in rows if row.text == text for s in row.spans]


def correct(options, source, **cells):
    sheet = options["out"] / "review.xlsx"
    edit(sheet, column(sheet, "source").index(source) + 2, **cells)


@pytest.mark.parametrize("name", ["rows.yml", "rows.csv", "rows.jsonl", "rows.conll"])
def test_every_format_and_command_gives_the_same_values(name, saved, port, options, tmp_path):
    path = saved(name, [row for row in ROWS if row.intent != "fly"])
    slu_port.train(path, language="en", model="crf", out=tmp_path / "english")
    port(path)
    assert values(tmp_path / "english", "pay with paypal") == ["PayPal"]
    assert values(options["out"] / "model", "paga con paypal") == ["PayPal"]
    assert values(tmp_path / "english", "buy a Red lamp") == ["red"]
    assert values(options["out"] / "model", "buy una rojo lámpara") == ["red"]


@pytest.mark.parametrize(
    ("source", "typed", "value"),
    [
        ("fly to [London](city)", "vamos a [londres](city)", "London"),
        ("fly to [London](city)", "vamos a [Sevilla](city)", None),
        ("fly to [London](city)", "vamos a [la City](city:London)", "London"),
        ("buy a [red](color) lamp", "una lámpara [roja](color)", "red"),
        ("buy a [red](color) lamp", "una lámpara [verde](color)", None),
        ("call [Mario](who)", "telefonea a [María](who)", None),
        ("call [grandfather](who)", "telefonea a mi [abuela](who)", None),
    ],
)
def test_a_correction_inherits_a_value_only_where_its_words_translate_it(
    port, options, source, typed, value
):
    port()
    correct(options, source, correction=typed)
    warnings, row = port().warnings, parse_markup(typed)
    assert written(options, row.text) == [(value, None)]
    is_named = any("review.xlsx:" in w and row.surface(row.spans[0]) in w for w in warnings)
    assert is_named == (value is None or "roja" in typed)


def test_a_dev_rewrite_about_another_city_teaches_that_city(port, options):
    options["out"].mkdir()
    (options["out"] / "dev.csv").write_text(
        "source,rewrite\n"
        "fly to [London](city),vuela a [Sevilla](city)\n"
        "go to [Paris](city),vuela ya a [París](city)\n"
    )
    port(fit_on_dev=True)
    assert values(options["out"] / "model", "vuela a Sevilla") == ["Sevilla"]
    assert values(options["out"] / "model", "vuela a París") == ["Paris"]


def test_an_approved_draft_keeps_its_value_when_the_translator_changes(port, options):
    port()
    correct(options, "buy a [red](color) lamp", verdict="ok")
    port(words=WORDS | {"red": "colorado"})
    assert written(options, "buy una rojo lámpara") == [("red", None)]


def test_an_approved_local_value_does_not_get_the_sources(port, options):
    transfer = options["transfer"] | {"replace": {"city": ["Lima"]}}
    port(transfer=transfer)
    correct(options, "fly to [London](city)", correction="vamos a [Lima](city)")
    port(transfer=transfer)
    assert written(options, "vamos a Lima") == [(None, None)]


def test_the_sheets_show_what_will_be_inherited_beside_a_draft_without_values(port, options):
    port()
    header, *rows = openpyxl.load_workbook(options["out"] / "review.xlsx").active.values
    shown = {row[0]: dict(zip(header, row, strict=True)) for row in rows}
    assert shown["fly to [London](city)"]["values"].lower() == "londres = london"
    assert shown[TRIP]["values"].lower() == "londres = london (from)\nparís = paris (to)"
    assert not any("value" in row["translation"] for row in shown.values())
    assert all(" = " in cell for cell in column(options["out"] / "dev.xlsx", "values"))


def test_two_spans_of_one_label_keep_their_roles_in_any_order(port, options):
    port()
    correct(options, TRIP, correction="a [París](city) desde [Londres](city)")
    port()
    assert written(options, "a París desde Londres") == [("Paris", "to"), ("London", "from")]


def test_a_row_whose_roles_cannot_be_told_is_named(port, options):
    port()
    correct(options, TRIP, correction="de [Sevilla](city) a [Londres](city)")
    with pytest.raises(CorpusError, match=r'review\.xlsx:\d+: .*\[Sevilla\]\{"entity": "city", "r'):
        port()


def test_a_ported_number_keeps_its_sign_and_its_decimals():
    lines = ["set it to [-18](n) degrees", "it costs [12.50](n) euros", "I have [1,500](n) points"]
    rows = [replace(parse_markup(line), intent="x") for line in lines]
    for method in ("markers", "projection", "segments"):
        ported = slu_port.translate(
            rows, source="en", target="es", translator="apertium:eng-spa", method=method
        )
        found = [row.surface(row.spans[0]) for row in ported]
        assert found == ["-18", "12.50", "1,500"], list(map(to_markup, ported))
