import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slu_port.core.errors import CorpusError, ModelError
from slu_port.phrasebook.book import Phrasebook
from slu_port.phrasebook.building import build_phrasebook, read_examples
from slu_port.phrasebook.parsing import Word
from slu_port.phrasebook.selection import WordingScores
from slu_port.phrasebook.substitution import Substitution
from slu_port.translators.registry import open_translator
from tests.phrasebook.stand_in import PAIRS, THESAURUS, parse

PIECES = ["I want", "I like", "Call", "a", "the beer", "beers", "7", "Bo", "do not", ",", "."]


class Table:
    def __init__(self, **known):
        self.known, self.asked = known, []

    def translate(self, texts):
        self.asked += texts
        return [self.known.get(text) for text in texts]


def test_every_example_gets_its_own_translation_however_strict_the_threshold(book):
    results = book.with_min_score(1).translate([text for text, _ in PAIRS], parse)
    assert [result.translation for result in results] == [other for _, other in PAIRS]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("i want a coffee", "Quiero un café."),
        ("uh i want a beer please", "Quiero una cerveza."),
        ("I want a cider.", "Quiero una sidra."),
        ("I do not like the wine.", "No me gusta el vino."),
        ("I want a cold wine.", "Quiero un vino frío."),
        ("I want a cold lemonade.", "Quiero una limonada fría."),
        ("I like lemonade.", "Me gusta la limonada."),
        ("I want three lemonades.", "Quiero tres limonadas."),
        ("I want three soups.", "Quiero tres sopas."),
        ("I want twenty five beers.", "Quiero 25 cervezas."),
        ("I want one coffee.", "Quiero 1 café."),
        ("I want 2 coffees.", "Quiero dos cafés."),
        ("I pay 12.75 euros.", "Pago 12,75 euros."),
        ("Call Zoë.", "Llame a Zoë."),
        ("Call Cider.", "Llame a Cider."),
        ("I want a Cider.", "Quiero una sidra."),
        ("Could I call?", "¿Puedo llamar?"),
        ("Okay, I want a beer. Call Anna.", "Vale. Quiero una cerveza. Llame a Anna."),
    ],
)
def test_new_sentences_are_made_from_examples(say, text, expected):
    assert say(text).translation == expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        " ?! ",
        "The giraffe sleeps.",
        "Xyzzy",
        "I want a tea.",  # in the class, but not in the lexicon
        "I want a petrol.",  # split from its class
        "I do not want a coffee.",
        "I want no coffee.",
        "I want a coffee without.",
        "I want a coffee Anna.",
        "I want a coffee 7.",
        "I want the third coffee.",
        "I want hundreds beers.",
        "I want a purple soup.",  # typed, so the adjective was meant
        "I want the beers.",  # no example shows the plural's article
        "I want coffees.",
        "I want 1,500 beers.",  # could be read as one and a half
        "I want a coffee?",
        "No coffee.",
        "no coffee",  # the example has a comma
        "Call, Anna.",
        "I like Cider.",  # may be a person
        "I like Wine.",
        "I want 8:30 beers.",
        "I pay 8:30 euros.",
        "I want the soup.",  # the example has `a`
        "thanks I want a beer",
        "i can call",
        "Must I pay?",
        "I want a beer. The giraffe sleeps.",
    ],
)
def test_what_no_example_vouches_for_is_declined_with_a_reason(say, text):
    result = say(text)
    assert (result.translation, result.origin, result.matches) == (None, None, [])
    assert result.declined


def test_the_thesaurus_alone_accepts_the_word_that_clustering_splits_off(book):
    coarse = book.with_settings(fine_clustering=False)
    assert coarse.translate(["I want a petrol."], parse)[0].translation == "Quiero una gasolina."


def test_a_translation_names_its_example_substitutions_and_dropped_words(hear):
    (match,) = hear("i do not like the wine giraffe").matches
    assert (match.example, match.dropped) == ("I do not like the beer.", ["giraffe"])
    assert match.expression == "i not like [liquid]"
    assert match.substitutions == [
        Substitution("la", "el"),
        Substitution("cerveza", "vino", "beer", "wine"),
    ]


def test_a_keyword_that_examples_join_to_another_is_not_dropped(hear):
    assert hear("I want a purple soup.").matches[0].dropped == ["purple"]
    assert hear("I like cold beer.").translation is None


def test_a_name_is_not_copied_into_the_place_of_a_common_word():
    glossary = {"sunday": "domingo", "friday": "viernes"}
    pairs = [("I like Sunday.", "Me gusta el domingo.")]
    book = build_phrasebook(pairs, "en", "es", parse, {}, glossary=glossary)
    known, unknown = book.translate(["I like Friday.", "I like Monday."], parse)
    assert (known.translation, unknown.translation) == ("Me gusta el viernes.", None)


def test_a_name_stands_only_for_one_of_its_own_sort():
    days = dict.fromkeys(("sunday", "friday", "march"), ("time",))
    thesaurus = {**days, "brandy": ("drink",), "oslo": ("city",), "london": ("city",)}
    glossary = {"friday": "Freitag", "sunday": "Sonntag", "brandy": "Weinbrand", "london": "Londen"}
    pairs = [
        ("I like Sunday.", "Ich mag Sonntag."),
        ("Call Anna.", "Ruf Anna an."),
        ("Check Oslo.", "Prüfe Oslo."),
    ]
    book = build_phrasebook(pairs, "en", "de", parse, thesaurus, glossary=glossary)
    expected = {
        "I like Friday.": "Ich mag Freitag.",
        "Call Brandy.": "Ruf Brandy an.",
        "Call London.": "Ruf London an.",
        "Check London.": "Prüfe Londen.",
        **dict.fromkeys(["I like March.", "I like Anna.", "I like Brandy.", "Call March."]),
    }
    assert {r.text: r.translation for r in book.translate(list(expected), parse)} == expected


def test_a_question_is_no_statement_when_the_parser_keeps_the_stop_in_its_word():
    def keeps_stops(texts):
        return [[Word("No.", "no.", "NOUN")] if t == "No." else parse([t])[0] for t in texts]

    book = build_phrasebook([("No.", "No.")], "en", "es", keeps_stops, {})
    assert [r.translation for r in book.translate(["No.", "No?"], keeps_stops)] == ["No.", None]


def test_translations_that_differ_by_a_letter_do_not_make_two_wordings_one():
    pairs = [("I can pay.", "Yo sí puedo pagar."), ("I could pay.", "Yo sí pude pagar.")]
    book = build_phrasebook([*pairs, ("I can call.", "Puedo llamar.")], "en", "es", parse, {})
    assert book.translate(["I could call."], parse)[0].translation is None


def test_a_noun_unlike_any_example_takes_the_article_that_goes_with_most_endings():
    thesaurus, glossary = {**THESAURUS, "brandy": ("liquid",)}, {"brandy": "coñac"}
    pairs = [pair for pair in PAIRS if not pair[0].startswith("I want a coffee")]
    pairs.append(("Check a wine.", "Revise un vino."))
    book = build_phrasebook(pairs, "en", "es", parse, thesaurus, glossary=glossary)
    assert book.translate(["I want a brandy."], parse)[0].translation == "Quiero un coñac."


def test_turkish_capitals_are_read_and_written_as_turkish():
    classes = dict.fromkeys(("soup", "drink"), ("food",))
    glossary = {"soup": "çorba", "drink": "içecek"}
    pairs = [("I want soup.", "Çorba istiyorum.")]
    book = build_phrasebook(pairs, "en", "tr", parse, classes, glossary=glossary)
    assert book.translate(["I want drink."], parse)[0].translation == "İçecek istiyorum."
    book = build_phrasebook([("Işık.", "Light.")], "tr", "en", parse, {})
    assert book.translate(["ışık"], parse)[0].translation == "Light."


def test_examples_that_repeat_dev_are_left_out_and_counted(caplog):
    book = build_phrasebook(PAIRS, "en", "es", parse, {}, dev=[("call anna", "Llame a Anna.")])
    assert f"1 of the {len(PAIRS)} rows of the examples repeat" in caplog.text
    assert book.translate(["Call Anna."], parse)[0].translation is None
    with pytest.raises(CorpusError, match="every example is in the dev set"):
        build_phrasebook(PAIRS, "en", "es", parse, {}, dev=PAIRS)


def test_pairs_with_their_sides_swapped_are_refused():
    pairs = read_examples(Path(__file__).parents[2] / "corpora/restaurant/en-es.train.tsv")
    with pytest.raises(CorpusError, match="source side: this text is in en, where es is needed"):
        build_phrasebook(pairs, "es", "en", parse, {})


@given(st.integers(4, 10**12))
def test_a_number_keeps_its_value(say, number):
    assert say(f"I want {number} beers.").translation == f"Quiero {number} cervezas."


@given(st.lists(st.sampled_from(PIECES), max_size=6))
def test_numbers_names_and_negation_are_never_lost(hear, words):
    if translation := hear(" ".join(words)).translation:
        found = re.findall(r"\w+", translation.lower())
        for word, rendered in (("7", "7"), ("Bo", "bo"), ("do not", "no")):
            assert found.count(rendered) == words.count(word)


@given(st.text(max_size=40))
def test_any_text_gets_an_answer(say, text):
    assert say(text).text == text


def test_examples_that_differ_in_wording_share_an_expression(book):
    texts = {example.source.text for example in book.expressions()["i want [liquid]"]}
    assert {"I want a coffee.", "I want a coffee, please.", "I want the wine."} <= texts
    assert "I want a soup." not in texts


def test_the_usual_translation_wins_over_an_odd_one():
    pairs = [("Okay.", "Pues nada."), ("okay", "Vale."), ("Okay!", "¡Vale!")]
    book = build_phrasebook(pairs, "en", "es", parse, {})
    assert "Vale" in book.translate(["Okay."], parse)[0].translation


def test_only_declined_input_goes_to_the_machine_and_is_marked(book):
    table = Table(giraffe="jirafa")
    texts = ["I want a beer.", "giraffe", "zebra", ""]
    results = book.translate(texts, parse, open_translator(table, "en", "es"))
    assert [result.origin for result in results] == ["phrasebook", "machine", None, None]
    assert results[1].translation == "jirafa" and results[1].translator
    assert sorted(table.asked) == ["giraffe", "zebra"]


def test_a_translator_supplies_the_words_of_a_class_that_no_example_has():
    table = Table(tea="té", cider="cider")
    translator = open_translator(table, "en", "es")
    book = build_phrasebook(PAIRS, "en", "es", parse, THESAURUS, translator=translator)
    tea, cider = book.translate(["I want a tea.", "I want a cider."], parse)
    assert (tea.translation, cider.translation) == ("Quiero un té.", None)
    assert sorted(table.asked) == ["cider", "tea"]


def test_pairs_without_words_are_counted_and_none_at_all_is_an_error(caplog):
    build_phrasebook([("Okay.", "Vale."), ("Thanks.", " ")], "en", "es", parse, {})
    assert "left out 1 pairs" in caplog.text
    with pytest.raises(CorpusError, match="no pairs"):
        build_phrasebook([("", "")], "en", "es", parse, {})


def test_a_long_example_is_kept_and_a_longer_input_is_refused():
    pair = ("beer " * 300, "cerveza " * 300)
    book = build_phrasebook([pair], "en", "es", parse, THESAURUS)
    assert book.translate([pair[0]], parse)[0].translation == pair[1]
    with pytest.raises(CorpusError, match="characters"):
        book.translate(["beer " * 3_000], parse)


def test_a_saved_phrasebook_answers_the_same_and_a_damaged_one_is_refused(book, tmp_path):
    book.with_min_score(0.7).save(tmp_path)
    texts = ["I want three lemonades.", "I want a purple soup.", "I want a cold wine."]
    expected = book.with_min_score(0.7).translate(texts, parse)
    assert Phrasebook.load(tmp_path).translate(texts, parse) == expected
    (tmp_path / "phrasebook.json").write_text("{}")
    with pytest.raises(ModelError, match="damaged"):
        Phrasebook.load(tmp_path)


def test_the_first_saved_format_still_loads():
    book = Phrasebook.load(Path(__file__).parent / "saved-v1")
    assert book.translate(["I want a beer, please."], parse)[0].translation == "Quiero una cerveza."


def test_english_fillers_are_no_fillers_in_another_language():
    assert "PART to" in WordingScores.learn([], "en").fillers
    assert WordingScores.learn([], "pl").fillers == ("ART",)
