import pytest
from msgspec.structs import replace

import slu_port
from slu_port.core.corpus import Resources
from slu_port.core.rows import Group, Row, group_rows, make_given_rows
from slu_port.core.utterance import Span
from slu_port.formats.markup import parse_markup
from slu_port.lang.tokens import Spelling
from slu_port.models.cleaning import Cleaned
from slu_port.models.concepts import Concepts

MENU = [
    *("cappuccino", "iced mocha", "iced coffee", "latte", "light roast", "skim milk", "oat milk"),
    *("double shot", "twelve ounce", "sixteen ounce", "sweetened", "sugar", "can pay now"),
    *("smoking room", "size xxl", "henry viii", "1.5 litres", "gate 41 north", "iran", "austria"),
    *("tuesday night special", "thursday lunch", "carta", "carte", "St. Louis"),
]


def learnt(lines, language="en", **resources):
    rows = [replace(parse_markup(line), id=number) for number, line in enumerate(lines)]
    return Concepts.learn(
        group_rows(make_given_rows(rows, "es")), rows, Resources(**resources), Spelling.of(language)
    )


def restored(concepts, words, label="item"):
    [span] = concepts.restore([Span(0, len(words), label)], Cleaned(words, words, words))
    return span


def found(concepts, words, label="item"):
    span = restored(concepts, words, label)
    return words[span.start : span.end], span.value


def guessed(concepts, words, label="item"):
    span = restored(concepts, words, label)
    assert span.value is None
    return span.nearest_value


@pytest.fixture(scope="module")
def menu():
    return learnt(f"a [{item}](item:{item.upper()})" for item in MENU * 2)


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ("capuccino", "cappuccino"),
        ("light rose", "light roast"),
        ("skin milk", "skim milk"),
        ("iced mocker", "iced mocha"),
        ("ice coffee", "iced coffee"),
        ("sixteen ounces", "sixteen ounce"),
        ("latet", "latte"),
    ],
)
def test_a_near_miss_gets_a_nearest_value_and_no_value(menu, said, meant):
    assert guessed(menu, said) == meant.upper()


@pytest.mark.parametrize(
    ("language", "known", "typed"),
    [
        ("en", "hypertension", "hypotension"),
        ("en", "Ireland", "Iceland"),
        ("es", "cerveza", "cereza"),
        ("ru", "включить", "выключить"),
    ],
)
def test_a_real_word_never_gets_the_value_of_one_like_it(language, known, typed):
    assert guessed(learnt([f"[{known}](item)"] * 5, language), typed) == known


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ("Double-Shot", "double shot"),
        ("doubleshot", "double shot"),
        ("12-ounce", "twelve ounce"),
        ('oat "milk"', "oat milk"),
        ("st louis", "St. Louis"),
    ],
)
def test_the_same_words_have_their_value_however_they_are_spaced(menu, said, meant):
    assert restored(menu, said) == Span(0, len(said), "item", meant.upper())


def test_a_wording_of_two_values_has_one_only_if_that_prevails():
    lines = ["[tarde](item:afternoon)", "[tarde](item:evening)", "[noche](item:evening)"] * 2
    assert found(learnt(lines, "es"), "tarde")[1] is None
    assert found(learnt([*lines, *lines[:1] * 2], "es"), "tarde")[1] == "afternoon"


@pytest.mark.parametrize(
    "said",
    [
        *("tea", "soy milk", "goat milk", "iced latte", "latte xl", "iraq", "australia", "-"),
        *("sixty ounce", "sixteenth ounce", "13 ounce", "15 litres", "gate 4 1 north", "henry vii"),
        *("no sugar", "sugarless", "sugar free", "unsweetened", "non-smoking room", "size xxxl"),
        *("can't pay now", "cannot pay now", "can pay not", "thursday night special", "carto"),
        *("-1.5 litres", "1 5 litres"),
    ],
)
def test_other_things_numbers_negations_and_ties_get_no_value(menu, said):
    assert guessed(menu, said) is None


def test_a_span_sheds_a_dangling_linking_word_but_no_word_with_a_meaning():
    concepts = learnt(["[latte](item:L)", "[cup of tea](item:T)", "[tea no milk](item:N)"])
    assert found(concepts, "latte of") == ("latte", "L")
    assert [found(concepts, f"latte {word}")[1] for word in ("no", "tea", "xl")] == [None] * 3


def test_only_a_guessed_value_has_a_confidence_and_a_nearer_one_has_more(menu):
    exact, near, far = (
        restored(menu, words).value_confidence
        for words in ("light roast", "light roost", "light rose")
    )
    assert exact is None and 1 > near > far >= 0.8


def test_the_data_tells_a_closed_label_from_an_open_one():
    names = [
        "Joanna",
        "Martin",
        "Lucas",
        "Marta",
        "Peter",
        "Irene",
        "Oscar",
        "Helen",
        "Simon",
        "Clara",
        "Diego",
        "Laura",
    ]
    drinks = ["espresso", "cappuccino"] * 6
    lines = [
        f"[{drink}](item) for [{name}](name)" for drink, name in zip(drinks, names, strict=True)
    ]
    concepts = learnt(lines)
    assert guessed(concepts, "expresso") == found(concepts, "Espresso")[1] == "espresso"
    assert guessed(concepts, "Johanna", "name") is guessed(concepts, "Joanna", "name") is None


def test_many_translations_of_a_name_do_not_make_its_label_closed():
    rows = [parse_markup(f"for [Joanna{letter}](name)") for letter in "abcdefghijkl"]
    data = [Group(row, (Row(row, "en"),) * 5) for row in rows]
    assert not Concepts.learn(data, rows, Resources(), Spelling.of("en")).closed


def test_a_closed_label_knows_its_listed_values_and_synonyms():
    concepts = learnt(
        ["a [latte](item)"],
        closed_labels=frozenset({"item"}),
        lookups={"item": ("latte", "macchiato")},
        synonyms={"macchiato": ("spotted coffee",)},
    )
    assert found(concepts, "macchiato")[1] == found(concepts, "spotted coffee")[1] == "macchiato"
    assert guessed(concepts, "machiato") == guessed(concepts, "spoted coffee") == "macchiato"


def test_a_prefix_is_cut_from_a_name_but_a_name_keeps_its_first_letter():
    cities = {"القاهرة": "CAI", "أسوان": "ASW", "دبي": "DXB", "بيروت": "BEY"}
    lines = [f"الطقس ب[{city}](item:{code})" for city, code in cities.items()]
    concepts = learnt(lines, "ar", lookups={"item": ("بغداد",)})
    assert found(concepts, "بيروت") == found(concepts, "ببيروت") == ("بيروت", "BEY")
    assert found(concepts, "بغداد")[0] == "بغداد"
    assert found(concepts, "باسوان") == ("اسوان", "ASW")
    assert found(concepts, "بِالقَاهِرَة") == found(concepts, "القَاهِرَة") == ("القَاهِرَة", "CAI")
    assert found(concepts, "بَيْرُوت") == ("بَيْرُوت", "BEY")


def test_an_ending_is_not_cut_from_a_name_that_ends_so():
    concepts = learnt(["[Oulu](item)sta", "[Kemi](item)sta", "[Augusta](item)"], "fi")
    assert [found(concepts, word)[0] for word in ("Porista", "Augusta")] == ["Pori", "Augusta"]


def test_accents_count_only_where_they_tell_values_apart():
    concepts = learnt(["[bò](item:BEEF)", "[bơ](item:BUTTER)", "[gà](item:HEN)"], "vi")
    assert [found(concepts, word)[1] for word in ("bơ", "Bò", "ga")] == ["BUTTER", "BEEF", "HEN"]


def test_a_word_with_other_accents_is_another_word():
    concepts = learnt(["[dừa](item:COCONUT)", "[Malaga](item:AGP)"], "vi")
    values = [found(concepts, word)[1] for word in ("dứa", "dưa", "dua", "Málaga")]
    assert values == [None, None, "COCONUT", "AGP"]


def test_a_saved_model_resolves_turkish_capitals_and_slips(tmp_path):
    cities = {"Isparta": "ISP", "Diyarbakır": "DIY", "İzmir": "IZM"}
    rows = [
        parse_markup(frame.format(f"[{city}](city:{code})"))
        for frame in ("yarın {} sıcak mı", "bana {} bileti bul")
        for city, code in cities.items()
    ]
    slu_port.train(rows, language="tr", model="crf").save(tmp_path)
    said = [f"yarın {city} sıcak mı" for city in ("ısparta", "DİYARBAKIR", "IZMIR", "Diyarbekir")]
    parsed = slu_port.load_model(tmp_path).parse(said)
    assert [row.spans[0].value for row in parsed] == ["ISP", "DIY", "IZM", None]
    assert parsed[-1].spans[0].nearest_value == "DIY"
