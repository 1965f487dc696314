import pytest

from slu_port.formats.markup import parse_markup
from slu_port.lang.tokens import Spelling
from slu_port.values.lists import Lists, all_match, choose_regexes, list_words


def found(text, entries, language="es", regexes=()):
    spelling = Spelling.of(language)
    wordings = entries if isinstance(entries, dict) else dict(zip(entries, entries, strict=True))
    lists = Lists({"x": wordings}, {"x": regexes}, spelling)
    return {(text[m.start : m.end], m.value) for m in lists.find(text, list_words(text, spelling))}


@pytest.mark.parametrize(
    ("language", "entry", "said"),
    [
        ("es", "Salón", "salon"),
        ("es", "luz del techo", "luces del techo"),
        ("es", "rojo", "rojas"),
        ("es", "pizza", "Pizzas"),
        ("es", "Dormitorio", "dormitorios"),
        ("de", "rot", "rote"),
        ("en", "Wi-Fi", "wifi"),
        ("en", "battery", "batteries"),
        ("de", "Küche", "Küchenlicht"),
        ("fi", "keittiö", "keittiössä"),
        ("pl", "łazienka", "łazience"),
        ("uk", "кухня", "кухні"),
        ("ko", "거실", "거실에서"),
    ],
)
def test_a_form_of_an_entry_is_that_entry(language, entry, said):
    assert (said, entry) in found(f"uno {said} dos", [entry], language)


@pytest.mark.parametrize(
    ("language", "entry", "said"),
    [
        ("es", "Julio", "Julia"),
        ("es", "Daniel", "Daniela"),
        ("es", "Marco", "Marcos"),
        ("de", "Christian", "Christiane"),
        ("es", "sol", "soltero"),
        ("en", "car", "carpet"),
        ("en", "room 1 2", "room 12"),
        ("de", "Bad", "Badminton"),
        ("vi", "dừa", "dứa"),
    ],
)
def test_another_word_is_not(language, entry, said):
    assert found(said, [entry], language) == set()


def test_an_entry_inside_a_longer_one_is_found_too():
    assert found("a Ciudad Real", ["Real", "Ciudad Real"]) == {
        ("Real", "Real"),
        ("Ciudad Real", "Ciudad Real"),
    }


def test_words_that_two_entries_share_have_no_value():
    assert found("wifi", {"Wi-Fi": "radio", "wi fi": "network"}) == {("wifi", None)}


def test_a_regex_matches_whole_words_in_any_case():
    assert found("ab-12 y XAB-123", [], regexes=[r"[A-Z]{2}-\d{2}"]) == {("ab-12", None)}


def test_a_regex_that_never_ends_is_given_up():
    endless, text = r"(a|aa)+\1$", "a" * 5_000 + "!"
    assert found(text, [], regexes=[endless]) == set()
    assert not all_match([text], [endless])


def test_an_invalid_regex_is_named_and_left_out(caplog):
    assert choose_regexes("x", ["(", r"\d"], [], Spelling()) == (r"\d",)
    assert "'('" in caplog.text


def test_two_labels_may_share_a_regex():
    rows = [parse_markup("de [28013](from) a [08001](to)"), parse_markup("a [41001](to)")]
    assert choose_regexes("from", [r"\d{5}"], rows, Spelling()) == (r"\d{5}",)


@pytest.mark.parametrize(
    ("pattern", "wanted"),
    [("[A-Z]{3}[0-9]{3}", {"XYZ789", "xyz789"}), ("[A-Z0-9]{6,8}", {"XYZ789"}), (".+", set())],
)
def test_a_regex_is_never_evidence_for_plain_words(pattern, wanted):
    rows = [parse_markup("quiero cancelar [ABC123](x)"), parse_markup("gracias")]
    kept = choose_regexes("x", [pattern], rows, Spelling())
    assert {words for words, _ in found("reserva XYZ789 o xyz789", [], regexes=kept)} == wanted
