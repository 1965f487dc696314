import pytest
from msgspec.structs import replace

from slu_port.assistants.choosing import choose_examples
from slu_port.core.rows import Origin, Row, make_given_rows, make_source_rows
from slu_port.formats.markup import parse_markup
from slu_port.lang.punctuation import punctuate


def row(intent, markup):
    return replace(parse_markup(markup), intent=intent)


def group(intent, markup, trusts):
    source = row(intent, markup)
    return make_source_rows([source], "en") + [
        Row(row(intent, text), "es", Origin.MACHINE, source, "t", trust=trust)
        for text, trust in trusts.items()
    ]


def exported(*groups, rewrites=()):
    table = [*(each for own in groups for each in own), *make_given_rows(rewrites, "es")]
    return [(each.utterance.intent, each.text) for each in choose_examples(table).rows]


def test_a_small_intent_gets_two_trusted_wordings_of_a_row_and_a_large_one_the_best():
    trusts = {"c": 0.6, "a": 0.9, "A!": 0.85, "b": 0.8}
    choice = choose_examples(group("x", "one", trusts) + group("x", "two", {"d": 0.2}))
    assert [each.text for each in choice.rows] == ["a", "b"]
    assert choice.left_out == {"doubtful": 1}
    many = [group("x", str(n), {f"b{n}": 0.8, f"a{n}": 0.9}) for n in range(20)]
    assert exported(*many) == [("x", f"a{n}") for n in range(20)]


def test_a_wording_goes_to_one_intent_and_the_other_takes_its_next():
    thanks = group("thank", "cheers", {"¡Vale!": 0.7, "gracias": 0.6})
    assert exported(group("affirm", "ok", {"vale": 0.9}), thanks) == [
        ("affirm", "vale"),
        ("thank", "gracias"),
    ]


def test_a_clash_that_the_source_had_stays():
    assert len(exported(group("a", "yes", {"sí": 0.9}), group("b", "yes", {"sí": 0.9}))) == 2


def test_a_speakers_rewrite_beats_any_translation():
    machine = group("a", "one", {"vale": 1.0, "bien": 0.6})
    assert exported(machine, rewrites=[row("b", "vale")]) == [("a", "bien"), ("b", "vale")]


def test_no_intent_or_label_is_left_empty():
    assert exported(
        group("a", "one", {"uno": 0.9, "un": 0.9}),
        group("a", "in [Rome](city)", {"en [Roma](city)": 0.1}),
        group("b", "two", {"dos": 0.1}),
        group("c", "three", {}),
        group("d", "single", {"un": 0.6}),
    ) == [("a", "uno"), ("a", "en Roma"), ("b", "dos"), ("c", "three"), ("d", "un")]


def test_a_row_with_no_trust_fills_no_gap():
    choice = choose_examples(group("greet", "hello", {"salvación": 0.0}))
    assert [each.text for each in choice.rows] == ["hello"]


@pytest.mark.parametrize(
    ("language", "source", "draft", "right"),
    [
        ("es", "Hi! Are you ok?", "hola! estás bien ?", "¡Hola! ¿Estás bien?"),
        ("es", "Sorry, can you repeat?", "Perdón, puedes repetir", "Perdón, ¿puedes repetir?"),
        ("es", "- What, {a}?\n- Pay.", "- Qué, {a} y más?\n- Paga", "- ¿Qué, {a} y más?\n- Paga."),
        ("es", "A?", "Quieres esto, un cable o eso?", "¿Quieres esto, un cable o eso?"),
        ("es", "A?", "Lámpara, cable o mesa?", "¿Lámpara, cable o mesa?"),
        ("es", "A?", "Si es así, en qué día?", "Si es así, ¿en qué día?"),
        ("es", "<s>Ok?</s>", "<s>Vale?</s>", "<s>¿Vale?</s>"),
        ("es", "See a.io/?q=1 :)", "Ve a.io/?q=1 :)", "Ve a.io/?q=1 :)"),
        ("es", "So, ok?", "Bueno, ¿vale?", "Bueno, ¿vale?"),
        ("es", "Pay 2.5 {c}?", "Pagas 2.5 {c}?", "¿Pagas 2.5 {c}?"),
        ("fr", "¿A las 9:30?", "¿À 9:30?", "À 9:30\xa0?"),
        ("en", "Ça va ?", "All good ?", "All good?"),
        ("ar", "Ok?", "حسنا?", "حسنا؟"),
        ("ja", "Ok?", "いいですか", "いいですか？"),
    ],
)
def test_a_response_gets_its_languages_punctuation(language, source, draft, right):
    assert punctuate(draft, source, language) == right
