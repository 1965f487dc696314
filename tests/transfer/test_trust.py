import numpy as np
import pytest
from msgspec.structs import replace

from slu_port.core.rows import Origin, Row, make_source_rows
from slu_port.core.utterance import Utterance
from slu_port.formats.markup import parse_markup
from slu_port.transfer.trust import Meaning, read_meanings, weigh_rows

SOURCE = Utterance(text="please close my account", intent="close")
GOOD, ALSO_GOOD = "por favor cierra mi cuenta", "por favor cierre mi cuenta"


def trusts(texts, readings=()):
    rows = (replace(SOURCE, text=text) for text in texts)
    targets = [Row(row, "es", Origin.MACHINE, SOURCE, f"t{n}") for n, row in enumerate(rows)]
    read = {
        (SOURCE.text, text): Meaning(likeness, Utterance(text=text, intent=intent))
        for text, likeness, intent in readings
    }
    return [row.trust for row in weigh_rows(targets, read)]


def test_a_version_unlike_the_others_is_doubted():
    good, _, nonsense = trusts([GOOD, ALSO_GOOD, "complacer cercano mi relato"])
    assert nonsense < good - 0.2


def test_words_left_untranslated_are_doubted_with_a_single_translator_too():
    assert trusts(["please close mi account"])[0] < 0.5 < trusts([GOOD])[0]


def test_another_meaning_or_another_intent_is_doubted():
    texts = [GOOD, ALSO_GOOD, "por favor cierro mi cuenta"]
    found = [(0.9, "close"), (0.6, "close"), (0.9, "open")]
    right, unlike, other_intent = trusts(
        texts, [(t, *f) for t, f in zip(texts, found, strict=True)]
    )
    assert unlike < 0.5 < other_intent < right - 0.1


def trust_in_table(said, text, language="es", meaning=None, **options):
    source = replace(parse_markup(said), intent="own")
    row = Row(parse_markup(text), language, Origin.TABLE, source, "file:t.tsv")
    meanings = {(source.text, row.text): meaning} if meaning else {}
    return weigh_rows([*make_source_rows([source], "en"), row], meanings, **options)[1].trust


def test_an_idiom_is_doubted_only_from_a_rule_based_translator():
    source = Utterance(text="okay", intent="affirm")
    said = {"table": "vale", "llm": "vale", "rules": "vale"} | dict.fromkeys("abcd", "bien")
    rows = [Row(replace(source, text=said[n]), "es", Origin.MACHINE, source, n) for n in said]
    rows[0] = replace(rows[0], origin=Origin.TABLE)
    meanings = {("okay", "vale"): Meaning(0.5, None), ("okay", "bien"): Meaning(0.95, None)}
    table, llm, rules, literal, *_ = (r.trust for r in weigh_rows(rows, meanings, fluent=["llm"]))
    assert table >= literal > llm > 0.5 > rules


@pytest.mark.parametrize(
    ("source", "text", "language", "is_trusted"),
    [
        ("close my account now", "close my account now", "es", False),
        ("okay", "okay", "es", True),
        ("I don't care", "me da igual", "es", True),
        ("no more than 15", "más de 50", "es", False),
        ("I have no helmet", "ich habe keinen Helm", "de", True),
        ("I have no helmet", "minulla ei ole kypärää", "fi", True),
        ("wait 30 minutes", "espera media hora", "es", True),
        ("wait 15 minutes", "espera quince minutos", "es", True),
        ("at 2:30", "a las dos y media", "es", True),
    ],
)
def test_a_table_is_doubted_only_for_signs_of_an_error(source, text, language, is_trusted):
    assert (trust_in_table(source, text, language) > 0.5) == is_trusted


@pytest.mark.parametrize(
    ("said", "text"), [("I have no helmet", "tengo casco"), ("wait 15 minutes", "50 minutos")]
)
def test_a_lost_negation_or_number_puts_a_machines_row_out_and_a_tables_first_in_review(said, text):
    source = Utterance(text=said)
    row = Row(Utterance(text=text), "es", Origin.MACHINE, source, "llm")
    _, weighed = weigh_rows([*make_source_rows([source], "en"), row], {}, fluent=["llm"])
    assert weighed.trust < 0.5 < trust_in_table(said, text) < 0.6


def test_words_that_kindred_languages_share_are_not_taken_for_untranslated():
    pairs = [("cancelar reserva", "cancelar reserva")]
    pairs += [(f"quiero cancelar reserva {n}", f"quero cancelar reserva {n}") for n in range(9)]
    rows = [Row(Utterance(text=b), "pt", Origin.TABLE, Utterance(text=a), "t") for a, b in pairs]
    assert weigh_rows(rows[:1], {})[0].trust < 0.5 < weigh_rows(rows, {})[0].trust


def test_a_row_in_a_third_language_is_doubted_unless_most_rows_seem_to_be():
    french = "je voudrais fermer mon compte aujourd'hui"
    rows = [Row(Utterance(text=t), "es", Origin.TABLE, SOURCE, "t") for t in (french, GOOD)]
    assert weigh_rows(rows, {})[0].trust < 0.1 < 0.9 <= weigh_rows(rows[:1], {})[0].trust


def test_a_replaced_value_is_no_lost_number():
    assert trust_in_table("to [90210](code)", "a [28013](code)", verbatim=["code"]) > 0.5


def test_another_intent_counts_against_a_table_only_if_the_teacher_is_sure():
    parses = (Utterance(text="", intent="other", intent_confidence=each) for each in (0.4, 0.95))
    unsure, sure = (trust_in_table("on", "apaga", meaning=Meaning(0.9, each)) for each in parses)
    assert sure < 0.5 < unsure


def test_a_row_is_misaligned_if_it_is_near_another_source_and_not_merely_far_from_its_own():
    vectors = {"okay": (1, 0, 0), "vale": (0.5, 0.1, 0.86), "bye": (0, 1, 0), "sí": (0.9, 0.4, 0.2)}
    rows = [
        Row(Utterance(text=text), "es", Origin.TABLE, Utterance(text=source), "file:t.tsv")
        for source, text in (("okay", "vale"), ("bye", "sí"))
    ]
    meanings = read_meanings(rows, lambda texts: np.array([vectors[text] for text in texts]))
    idiom, misaligned = (row.trust for row in weigh_rows(rows, meanings))
    assert misaligned < 0.1 < 0.9 <= idiom
