from datetime import datetime

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from unicode_rbnf import RbnfEngine

from slu_port import SluPortError, resolve
from slu_port.values.duckling import DIMENSIONS, find_matches
from slu_port.values.finding import find_quantities
from slu_port.values.resolving import KINDS, read_quantity

MONDAY = datetime(2027, 1, 4, 10, 20)


@pytest.mark.parametrize(
    ("language", "text", "value"),
    [
        ("es", "Treinta y cinco", "35"),
        ("es", "menos doce coma cinco", "-12.5"),
        ("es", "2,5 millones", "2500000"),
        ("en", "minus 18", "-18"),
        ("en", "1,500", "1500"),
        ("de", "1,500", "1.5"),
        ("fr", "1 500", "1500"),
        ("en", "12,5", "12.5"),
        ("en", "1½", "1.5"),
        ("en", "twenty-first", "21"),
        ("en", "3rd", "3"),
        ("en", "50%", "50"),
        ("fi", "kolmenkymmenenviiden", "35"),
        ("ja", "3万5千", "35000"),
        ("zh", "两万五", "25000"),
        ("zh", "一百零五", "105"),
        ("ja", "百五", "105"),
        ("ar", "٣٥", "35"),
        ("xh", "35", "35"),
        *(("en", text, None) for text in ("", "ten five", "5 100", "1.2.3", "12:30", "often")),
    ],
)
def test_numbers_are_read_in_words_and_in_the_locales_digits(language, text, value):
    assert resolve(text, "number", language) == value


@pytest.mark.parametrize("language", ["de", "fa", "fr", "it", "ko", "ru", "tr", "zh"])
def test_what_cldr_spells_is_read_back(language):
    engine = RbnfEngine.for_language(language)
    for number in range(0, 400_000, 3_517):
        assert resolve(engine.format_number(number).text, "number", language) == str(number)


@pytest.mark.parametrize(
    ("language", "text", "reading"),
    [
        ("es", "veinte euros", ("20", "EUR")),
        ("en", "$1,500.50", ("1500.5", "USD")),
        ("en-CA", "20 dollars and 5 cents", ("20.05", "CAD")),
        ("ko", "이만칠천원", ("27000", "KRW")),
        ("en", "50", ("50", None)),
        *(("en", text, None) for text in ("50 cents", "A12", "5 kg", "a dollar fifty")),
    ],
)
def test_an_amount_has_the_currency_that_it_names(language, text, reading):
    found = read_quantity(text, "amount", language)
    assert (found and (found.value, found.unit)) == reading


@pytest.mark.parametrize(
    ("language", "text", "seconds"),
    [
        ("en", "half an hour", "1800"),
        ("en", "an hour and a half", "5400"),
        ("en", "twenty second", "20"),
        ("es", "tres cuartos de hora", "2700"),
        ("es", "dos mesas", None),
        ("pl", "5 minutach", "300"),
        ("de", "2 Std. 10 Min.", "7800"),
        *(("en", text, None) for text in ("a few minutes", "five", "six and nine hours")),
    ],
)
def test_a_duration_is_in_seconds(language, text, seconds):
    assert resolve(text, "duration", language) == seconds


@pytest.mark.parametrize(
    ("language", "text", "value"),
    [
        ("es", "mañana", "2027-01-05"),
        ("es", "mañana a las seis y media de la tarde", "2027-01-05T18:30"),
        ("de", "am Freitag um 15 Uhr", "2027-01-08T15:00"),
        ("es", "las siete de la mañana", "2027-01-05T07:00"),
        ("es", "a la una", "2027-01-04T13:00"),
        ("es", "mañana a la una de la tarde", "2027-01-05T13:00"),
        ("es", "mañana a la una", None),
        ("de", "heute Nacht um 2", None),
        ("hi", "कल", None),
        ("en", "at 3", "2027-01-04T15:00"),
        ("en", "in 2 hours", "2027-01-04T12:20"),
        ("en", "3/2", "2027-03-02"),
        ("en-GB", "3/2", "2027-02-03"),
        ("en", "January 3rd", "2028-01-03"),
        *(("en", t, None) for t in ("ten to three", "next week", "February 30", "25:00", "5")),
    ],
)
def test_a_time_is_the_next_that_fits(language, text, value):
    assert resolve(text, "time", language, MONDAY) == value


@pytest.mark.parametrize(
    ("kind", "text", "found"),
    [
        ("amount", "try 5 of all 3, and send 20 dollars to 5 people", ["20 dollars"]),
        ("time", "may I have a second one for 2 hours on Friday", ["Friday"]),
        ("amount", "half a million dollars", []),
        ("time", "half past 3 pm", []),
        ("duration", "what an hour: wait one second", ["one second"]),
    ],
)
def test_ordinary_words_are_not_found_as_quantities(kind, text, found):
    assert [text[each.start : each.end] for each in find_quantities(text, kind, "en")] == found


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("time", "esta mañana"),
        ("time", "por la mañana"),
        ("time", "el viernes de la semana que viene"),
        ("time", "mañana a las 3"),
        ("number", "medio millón"),
        ("number", "millón y medio"),
    ],
)
def test_the_known_part_of_a_phrase_is_not_taken_for_it(kind, text):
    assert find_quantities(text, kind, "es") == []


@pytest.mark.parametrize(
    ("language", "kind", "text", "values"),
    [
        ("en", "amount", "between 20 dollars and 30 dollars", ["20", "30"]),
        ("en", "amount", "$20 and 30k, or $20 $30", ["20", "20", "30"]),
        ("en", "amount", "20 dollars and 30 cents", ["20.3"]),
        ("en", "duration", "between an hour and 2 hours", ["7200"]),
        ("en", "duration", "between 2 hours and 3 hours", ["7200", "10800"]),
        ("en", "number", "between one hundred and two hundred", ["100", "200"]),
        ("en", "number", "two thousand and three hundred thousand", ["2000", "300000"]),
        ("en", "number", "between fifty and two hundred", ["50", "200"]),
        ("en", "time", "between 3 pm and 5 pm", ["2027-01-04T15:00", "2027-01-04T17:00"]),
        ("es", "number", "entre mil y dos mil", ["1000", "2000"]),
    ],
)
def test_a_quantity_takes_no_number_from_the_next(language, kind, text, values):
    assert [each.value for each in find_quantities(text, kind, language, MONDAY)] == values


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        *((kind, text, None) for kind in ("number", "amount") for text in ("5 m", "5m", "5 k")),
        ("number", "5k", "5000"),
        ("number", "5M", "5000000"),
        ("amount", "$5m", "5000000"),
        ("amount", "5 k euros", "5000"),
    ],
)
def test_a_letter_is_a_scale_only_with_a_currency_or_as_a_sure_suffix(kind, text, value):
    assert resolve(text, kind, "en") == value


@pytest.mark.parametrize(
    ("language", "text", "value"),
    [
        *(("tr", text, "13") for text in ("on üç", "on uc", "ON ÜÇ", "on u\u0308ç")),
        ("tr", "ön", None),
        ("vi", "từ", None),
        ("vi", "bà", None),
        ("ro", "şase", "6"),
        ("nl", "één", "1"),
        ("ru", "трёх", "3"),
    ],
)
def test_a_number_word_may_lack_accents_but_has_no_others(language, text, value):
    assert resolve(text, "number", language) == value


@pytest.mark.parametrize(("kind", "language"), [("colour", "es"), ("number", "spanish!")])
def test_an_unknown_kind_or_language_is_explained(kind, language):
    with pytest.raises(SluPortError, match=r"choose from number|not a language code"):
        resolve("2", kind, language)


WORDS = "0 9 99999999999 1/2 ½ - . , : $ k in ago at am year hours march monday next half \u0301"


@given(st.lists(st.sampled_from([*WORDS.split(), " ", " "])).map("".join) | st.text())
def test_any_text_is_read_without_an_error(text):
    for kind in KINDS:
        resolve(text, kind, "en")
        assert all(0 <= q.start < q.end <= len(text) for q in find_quantities(text, kind, "en"))


LONG = ["9" * 17, "9" * 18, "trillion", "million", "point 5", "M", "dollars 5", "years", "at", "in"]


@given(st.lists(st.sampled_from(LONG), max_size=6).map(" ".join))
@example("99999999999999999 trillion point 5")
@example("meet at 999999999999999999 trillion")
@example("999999999999999999 trillion dollars 5")
@example("999999999999999999 trillion years")
def test_long_numbers_are_read_without_an_error(text):
    for kind in KINDS:
        resolve(text, kind, "en")
    find_matches(text, DIMENSIONS, "en", MONDAY)


@pytest.mark.parametrize(
    ("language", "counted", "hour"),
    [("en", "2 nights", "2 at night"), ("es", "dos noches", "2 de la noche")],
)
def test_a_count_of_nights_is_no_time(language, counted, hour):
    assert resolve(counted, "time", language, MONDAY) is None
    assert resolve(hour, "time", language, MONDAY) == "2027-01-05T02:00"
