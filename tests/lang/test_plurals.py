import pytest

from slu_port.lang.plurals import find_placeholder_fault, list_wordings, reword_choices

LAMPS = "We found {n, plural, =0 {no lamps} one {one lamp} other {# lamps}} here."
BRACES = r"\{[^{}]*\}"


def shout(text, target="es", source="en"):
    return reword_choices(text, source, target, str.upper)


def test_each_branch_is_translated_as_the_whole_message():
    assert shout(LAMPS, "de") == (
        "{n, plural, =0 {WE FOUND NO LAMPS HERE.} one {WE FOUND ONE LAMP HERE.} "
        "other {WE FOUND # LAMPS HERE.}}"
    )


def test_the_branches_are_the_new_languages_with_a_number_of_each():
    said = reword_choices(
        "{n, plural, one {a lamp} other {# lamps}}", "en", "pl", lambda t: t + "!"
    )
    assert said == "{n, plural, one {a lamp!} few {# lamps!} many {# lamps!} other {# lamps!}}"
    assert list_wordings(LAMPS, "en", "pl")[2:] == [
        "We found 22 lamps here.",
        "We found 21 lamps here.",
    ]
    assert shout(LAMPS, "ja").count("{") == 4


@pytest.mark.parametrize(
    ("target", "start"),
    [
        ("fr", "{n, plural, =1 {A LAMP} one {# LAMPS}"),
        ("ru", "{n, plural, =1 {A LAMP} one {# LAMPS}"),
    ],
)
def test_words_for_one_are_not_shown_for_another_number_of_its_category(target, start):
    assert shout("{n, plural, one {a lamp} other {# lamps}}", target).startswith(start)


def test_a_category_of_one_and_zero_is_worded_as_one():
    assert "one {# CUP}" in shout("{n, plural, one {# cup} other {# cups}}", "fr")


def test_a_plural_within_another_keeps_its_own_number():
    text = "{a, plural, other {# cats}} and {b, plural, other {# dogs}}"
    assert shout(text, "ja") == "{a, plural, other {{b, plural, other {{a} CATS AND # DOGS}}}}"


def test_a_select_keeps_its_keys_and_other_signs_stay_words():
    text = "{who, select, she {her} other {their}} order #{id}: {n, plural, other {# cups}}"
    assert shout(text, "ja").startswith(
        "{who, select, she {{n, plural, other {HER ORDER '#'{ID}: # CUPS}}}"
    )


def test_a_branch_that_loses_its_number_fails_the_message():
    assert reword_choices(LAMPS, "en", "de", lambda text: text.replace("21", "many")) is None


def test_other_digits_and_empty_branches_stay_and_a_plain_placeholder_is_the_number():
    text = "{n, plural, =0 {} one {# cup at $1.50} other {# cups at $1.50}}"
    assert shout(text) == (
        "{n, plural, =0 {} one {1 CUP AT $1.50} many {# CUPS AT $1.50} other {# CUPS AT $1.50}}"
    )
    assert list_wordings("{n} {n, plural, one {cup} other {cups}}", "en", "pl")[:3] == [
        "1 cup",
        "22 cups",
        "21 cups",
    ]
    assert (
        shout("{n, plural, one {a cup} other {some cups}}", "ja")
        == "{n, plural, =1 {A CUP} other {SOME CUPS}}"
    )


@pytest.mark.parametrize(
    ("text", "translation", "fault"),
    [
        (LAMPS, "{n, plural, one {una} other {# luces}}", None),
        (LAMPS, "{n} luces", None),
        (LAMPS, "{n, plural, one {una} otro {# luces}}", "lacks {n}"),
        (
            "{g, select, she {a} other {b}}",
            "{g, select, ella {a} other {b}}",
            "lacks {g, select, she}",
        ),
        ("Hi {{name}}", "Hola {name}}", "has a brace"),
    ],
)
def test_branches_are_no_placeholders_but_must_be_valid(text, translation, fault):
    found = find_placeholder_fault(BRACES, text, translation)
    assert found.startswith(fault) if fault else found is None
