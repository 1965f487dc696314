import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slu_port.core.corpus import Resources
from slu_port.core.errors import CorpusError, SettingsError
from slu_port.formats.markup import parse_markup
from slu_port.translators.apertium.modes import find_installed_modes
from slu_port.translators.marks import Mark, Marked
from slu_port.translators.registry import open_translator
from slu_port.translators.shield.rules import Shield, find_translated_names, read_glossary

LITERALS = [
    *("pat.green@big-apple.example", "https://shop.example/help/core-actions?a=red&b=(2)"),
    *("www.red.com/blue", "@big_dog", "#redcar", "blue-book.pdf", "src/red.py", "~/big/dog"),
    *(r"C:\red\car", "AB-1234-red", "ab-1234-red", "SAP", "AT&T", "iPhone", "mp3", "big_red_car"),
    *("/restart", '/inform{"color": "red"}', "--dry-run", "`pip install red`", "open()", "C++"),
    *("{guest_name}", "{{ user.name }}", "${total}", "{0}", "%s", "%(name)s", "%1$d", "[attr]"),
    *("$session.params.color", "#booking.time", "<@U123>", "&nbsp;", "+1-800-555-0199", "👍🏽"),
    *('<break time="1s"/>', "{n, plural, one {# car} other {# cars}}", "1.2.3"),
]
LANGUAGE = [
    *("a 3-star hotel for a 5-year-old", "from 9am-5pm on the 3rd", "à 20h30", "e.g. and/or"),
    *("50% off at $40", "thanks.Bye", "1 < 2 > 0", "2 * 3", "HELP ME NOW", "is it OK in the USA"),
    *("at 10 a.m. or 9 PM", "it's John's (or hers)", "明日の天気は？", "you are #1"),
]


class Backwards:
    """Writes each run of two or more letters backwards, and so spoils all but codes like zq1."""

    def __init__(self, pattern=r"\b[^\W\d_]{2,}\b"):
        self.pattern, self.asked = pattern, []

    def translate(self, texts):
        self.asked += texts
        return [re.sub(self.pattern, lambda word: word[0][::-1], text) for text in texts]


def behind(backend, rows=(), source="en", target="es", **options):
    shield = Shield.learn([parse_markup(row) for row in rows], source, target, **options)
    return open_translator(backend, source, target).with_shield(shield)


def kept(rows, text, source="en", target="es"):
    shield = behind(Backwards(), rows, source, target).shield
    return [literal.wording for literal in shield.find(text)]


@pytest.mark.parametrize("spoilt", [r"\b[^\W\d_]{2,}\b", r"\w+"])
def test_literals_cross_even_a_translator_that_spoils_stand_ins(spoilt):
    translator = open_translator(Backwards(spoilt), "en", "es")
    answers = translator.translate([f"see {literal} now." for literal in LITERALS])
    assert answers == [f"ees {literal} won." for literal in LITERALS]


@pytest.mark.skipif(
    not find_installed_modes().keys() >= {"en-gl", "gl-es"}, reason="needs Apertium's pairs"
)
def test_literals_and_names_cross_a_real_pivot():
    rows = [
        "my name is [Holly Brown](who)",
        "fly to London on Monday",
        "Slack is down. Is Slack up?",
    ]
    translator = behind("apertium:en-gl+gl-es", rows)
    answers = translator.translate([f"see {literal} today" for literal in LITERALS])
    assert [a.partition(" ")[2] for a in answers] == [f"{literal} hoy" for literal in LITERALS]
    name, trip, product = translator.translate([parse_markup(row).text for row in rows])
    assert name.endswith("Holly Brown")
    assert {"londres", "lunes"} <= set(trip.lower().split())
    assert product.startswith("Slack es")
    assert not translator.damaged


@pytest.mark.parametrize("text", LANGUAGE)
def test_ordinary_language_is_left_to_the_translator(text):
    assert Shield("en").find(text) == ()


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ("<speak>One <b>red</b>!</speak>", "<speak>enO <b>der</b>!</speak>"),
        (
            "Read [the guide](https://x.com/red) **now**",
            "daeR [eht ediug](https://x.com/red) **won**",
        ),
        ("Pay {currency}10 to{name}.", "yaP {currency}10 ot{name}."),
        (
            "Pick:\r\n\r\n  - one\n2. two\n```\nred car\n```\n",
            "kciP:\r\n\r\n  - eno\n2. owt\n```\nred car\n```\n",
        ),
    ],
)
@pytest.mark.parametrize("spoilt", [r"\b[^\W\d_]{2,}\b", r"\w+"])
def test_a_response_keeps_its_lines_and_markup(response, expected, spoilt):
    assert open_translator(Backwards(spoilt), "en", "es").translate([response]) == [expected]


def test_tags_that_come_back_in_another_order_are_repaired():
    backend = Backwards()
    backend.translate = lambda texts: [" ".join(text.split()[::-1]) for text in texts]
    translator = open_translator(backend, "en", "es")
    assert translator.translate(["a b <i> c d </i> e"]) == ["b a <i> d c </i> e"]


def test_a_translator_that_keeps_literals_is_asked_once_and_never_for_a_bare_one():
    translator = open_translator(backend := Backwards("see"), "en", "es")
    assert translator.translate(["see {city}", "/restart"]) == ["ees {city}", "/restart"]
    assert (backend.asked, translator.damaged) == (["see {city}"], set())


def test_marks_inside_and_around_a_literal_keep_their_places():
    class Marking(Backwards):
        def translate_marked(self, sentences):
            return [Marked(self.translate([text])[0], marks) for text, marks in sentences]

    sentence = Marked("see big AB-12-red or @dog", (Mark(4, 17, 0), Mark(22, 25, 1)))
    [answer] = open_translator(Marking(), "en", "es").translate_marked([sentence])
    assert answer == Marked("ees gib AB-12-red ro @dog", sentence.marks)


def test_names_are_learned_from_capitals_and_labels_but_places_and_days_are_not():
    rows = [
        *(
            "ask [Holly Brown](who)",
            "ask [rose green](who)",
            "ask [my mom](who)",
            "ask [Will](who)",
        ),
        *(
            "is Zenda my bot",
            "a brown dog",
            "it will do",
            "we will see",
            "my Card",
            "a card",
            "no card",
        ),
        *(
            "to [Paris](to)",
            "to [Smallville](to)",
            "Mexican food in New York on Friday",
            "Pay Bill",
        ),
    ]
    texts = "Will you ask Will, Holly Brown, rose green or my mom? Zenda has a brown Card."
    assert kept(rows, texts) == ["Will", "Holly Brown", "rose green", "Zenda"]
    assert kept(rows, "in Paris, Smallville or New York, Mexican on Friday, my Bill") == []


def test_a_name_that_is_often_capitalised_stays_in_lower_case_too():
    rows = [f"is {name} number {n}" for n in range(10) for name in ("Slack", "slack", "slack ok")]
    assert kept(rows, "slack or SLACK") == ["slack", "SLACK"]


def test_german_nouns_are_no_names_and_another_script_may_transliterate():
    rows = ["ein Zimmer für [Anna Schwarz](wer)", "ein [Einzelzimmer](art) bei SAP"]
    text = "ein Zimmer, ein Einzelzimmer, Anna Schwarz und SAP"
    assert kept(rows, text, "de") == ["Anna Schwarz", "SAP"]
    assert kept(rows, text, "de", "ru") == ["SAP"]


@pytest.mark.parametrize(
    ("language", "text", "names"),
    [
        ("pl", "Czy Pan mieszka w Warszawie", []),
        ("ru", "Рады видеть Вас в Москве", []),
        ("it", "grazie a Lei, Zenda vuole ringraziarLa per il Suo iPhone", ["Zenda", "iPhone"]),
        ("it", "voglio vedere Le Iene con il Signor Rossi", ["Le Iene", "Rossi"]),
        ("it", "grazie a Lei Signor Rossi, e per Lei niente", ["Rossi"]),
        ("vi", "xin chào Quý Khách của Zenda", ["Zenda"]),
        ("da", "vil De se Robert De Niro", ["Robert De Niro"]),
        ("es", "si Usted quiere, Zenda responde", ["Zenda"]),
        ("bg", "благодаря Ви от Зенда", ["Зенда"]),
        ("id", "apakah Anda kenal Zenda", ["Zenda"]),
        ("haw", "aloha e Kumu ma SAP", ["SAP"]),
    ],
)
def test_a_capital_shows_a_name_only_in_listed_languages_and_never_a_polite_word(
    language, text, names
):
    assert kept([text], text, language, "uk" if language in ("ru", "bg") else "fr") == names


@pytest.mark.parametrize(
    ("source", "target", "before", "polite", "name"),
    [
        ("pl", "fr", "czy to", "Pan", "Marek"),
        ("ru", "uk", "я жду", "Вас", "Ольга"),
        ("ru", "uk", "это", "Ваш", "Ольга"),
        ("it", "fr", "parlo con", "Lei", "Giulia"),
    ],
)
def test_a_polite_word_among_a_labels_values_costs_it_no_name(source, target, before, polite, name):
    rows = [f"{before} [{value}](person)" for value in (polite, name)]
    assert kept(rows, f"{before} {polite}, {name}", source, target) == [name]


def test_a_language_that_declines_names_keeps_those_of_a_label_but_not_its_titles():
    rows = ["tu [Anna Kowalska](kto)", "czy [Pan](kto) zna Annę", "tu [Jan Nowak](kto), [Ewa](kto)"]
    assert kept(rows, "Anna Kowalska i Pan znają Annę", "pl") == ["Anna Kowalska"]
    assert kept(rows, "Anna Kowalska i Pan znają Annę", "haw") == []


def test_a_word_in_capitals_is_an_acronym_unless_the_corpus_has_it_in_lower_case():
    rows = ["I work at SAP", "not now", "do it now", "do it NOW"]
    assert [kept(rows, text) for text in ("SAP", "do it NOW", "NOW")] == [["SAP"], [], []]


def test_kept_words_and_glossary_terms_match_whole_words_in_any_case():
    glossary = {"card": "tarjeta", "credit card": "tarjeta de crédito", "ATM": "cajero"}
    translator = behind(Backwards(), keep_words=["Rasa X"], glossary=glossary)
    assert translator.translate(
        ["Card or credit card, no cards, at ATM of rasa x or card.pdf"]
    ) == ["Tarjeta ro tarjeta de crédito, on sdrac, ta cajero fo rasa x ro card.pdf"]
    with pytest.raises(SettingsError, match="choose one"):
        behind(Backwards(), keep_words=["Card"], glossary=glossary)


def test_a_persons_translation_may_change_a_name_but_not_a_placeholder(tmp_path):
    (tmp_path / "t.tsv").write_text("at the WHO\ten la OMS\nhi {name}\thola {nombre}\n")
    translator = open_translator(f"file:{tmp_path}/t.tsv", "en", "es")
    assert translator.translate(["at the WHO", "hi {name}"]) == ["en la OMS", None]
    assert translator.damaged == {"hi {name}"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.tsv", "card\ttarjeta\nRasa\t\n"),
        ("g.csv", "Term;Translation\r\ncard;tarjeta\r\n\r\nRasa;Rasa\r\n"),
        ("g.csv", "Spanish,English\ntarjeta,card\nRasa,Rasa\n"),
        ("g.tsv", "en\tes\ncard\ttarjeta\nCard\tTarjeta\nRasa\tRasa\n"),
    ],
)
def test_a_glossary_is_read_as_people_save_it(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert read_glossary(tmp_path / name, "en", "es") == {"card": "tarjeta", "Rasa": "Rasa"}


def test_a_term_with_two_translations_is_refused(tmp_path):
    (tmp_path / "g.tsv").write_text("card\ttarjeta\ncard\tcarta\n")
    with pytest.raises(CorpusError, match="keep one"):
        read_glossary(tmp_path / "g.tsv", "en", "es")


def test_a_translated_word_that_sometimes_has_a_capital_is_a_candidate():
    texts = [f"ask for {word} {n}" for n in range(3) for word in ("Slack", "slack", "slack?")]
    pairs = {"a": [(text, re.sub("(?i)ask for slack", "pide suelto", text)) for text in texts]}
    [found] = find_translated_names(Shield.learn(texts, "en", "es"), pairs)
    assert (found.word, found.count, found.example) == ("slack", 9, "pide suelto 0")
    assert find_translated_names(Shield.learn(texts, "en", "es", ["slack"]), pairs) == []
    assert find_translated_names(Shield("de"), pairs) == []


@given(st.lists(st.sampled_from([*LITERALS, "red", "Zq1", " ", "\n", "*", "_", "{", "<", "."])))
def test_any_mixture_comes_back_with_its_literals(parts):
    translator = open_translator(Backwards(), "en", "es")
    [answer] = translator.translate([text := "".join(parts)])
    assert answer is None or all(each.wording in answer for each in translator.shield.find(text))


def test_a_short_listed_value_in_capitals_is_a_code_unless_its_list_is_shouted(shouting):
    lists = Resources(
        {"HI": ("hawaii",), "SMALL": ("little",)}, {"a": ("OK", "CA"), "b": ("RED", "GREEN")}
    )
    shield = Shield.learn(["hi there", "ok then"], "en", "es", resources=lists)
    translator = open_translator(shouting(), "en", "es").with_shield(shield)
    assert translator.translate(["HI", "OK", "SMALL", "RED"]) == ["HI", "OK", "SMALL V1", "RED V1"]
