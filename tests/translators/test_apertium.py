import pytest
from hypothesis import given
from hypothesis import strategies as st

from slu_port.core.errors import SettingsError, TranslatorError
from slu_port.core.threads import map_in_threads
from slu_port.transfer.ensemble import choose_ensemble
from slu_port.translators.apertium.engine import Apertium, decode, encode, part_words
from slu_port.translators.apertium.modes import PACKAGES, find_installed_modes, find_routes
from slu_port.translators.marks import Mark, Marked
from slu_port.translators.registry import open_translator

MODES = {"eng-spa", "en-gl", "gl-es", "es-pt"}
real = pytest.mark.skipif(
    not find_installed_modes().keys() >= MODES, reason="needs Apertium's pairs"
)


@real
def test_reserved_characters_survive_and_no_word_crosses_between_texts():
    texts = [r"b/b for $40 [max] @ 5^ {x} <y> ~z \ *", "mail ana@casa", "Red car", "a\0dog\ncat"]
    symbols, mail, car, lines = open_translator("apertium:eng-spa", "en", "es").translate(texts)
    assert [c for c in symbols if not c.isalnum()] == [c for c in texts[0] if not c.isalnum()]
    assert "ana@casa" in mail
    assert car == "Coche rojo"
    assert {"perro", "gato"} <= set(lines.split())


@real
def test_transcripts_are_cased_for_it_and_come_back_as_transcripts():
    texts = ["monday", "i want london", "no", "204", "?", "", "today"]
    answers = open_translator("apertium:eng-spa", "en-US", "spa").translate(texts)
    assert answers == ["lunes", "quiero londres", "no", "204", "?", "", "hoy"]


@real
def test_letters_that_touch_a_number_are_not_read_as_a_word():
    translator = open_translator("apertium:eng-spa", "en", "es")
    assert translator.translate(["10am", "the 3rd"]) == ["10am", "el 3.º"]
    [(text, marks)] = translator.translate_marked([Marked("10am", (Mark(0, 2, 0),))])
    assert (text, marks) == ("10am", (Mark(0, 2, 0),))


@real
def test_words_that_take_the_place_of_a_hyphenated_one_stay_apart():
    translator = open_translator("apertium:eng-spa", "en", "es")
    [(text, [mark])] = translator.translate_marked([Marked("a 3-star hotel", (Mark(9, 14, 0),))])
    assert (text, text[mark.start : mark.end]) == ("un hotel de 3 estrellas", "hotel")


@pytest.mark.parametrize("units", ["^sol<n><cmp>$^krem<n>$", "^dar<vblex>$^me<prn><enc>$"])
def test_compounds_and_enclitics_are_not_parted(units):
    assert part_words("a-b", units) == units


@real
def test_marks_follow_their_words_through_reordering_and_a_pivot():
    sentence = Marked("the red car", (Mark(4, 7, 0), Mark(8, 11, 1)))
    pivot = open_translator("apertium:en-gl+gl-es", "en", "es")
    [(text, marks)] = pivot.translate_marked([sentence])
    assert [(text[m.start : m.end], m.number) for m in marks] == [("coche", 1), ("rojo", 0)]


@real
def test_a_translation_does_not_depend_on_the_rest_of_its_batch():
    # In one plain pipeline, `times` and `post` change how the tagger reads the texts after them.
    texts = [
        "what are the times",
        "does zzz accept take-out orders",
        "read the new york times",
        "post the letter",
    ]
    engine = Apertium("en-gl", "en", "gl")
    batch = [Marked(text, ()) for text in texts]
    assert engine.translate(batch) == engine.translate(batch[::-1])[::-1]


@real
def test_routes_called_at_once_translate_a_shared_hop_once(monkeypatch):
    calls = []

    def note(self, batch):
        calls.append(self.name)
        return [Marked(f"{self.name} {text}", ()) for text, _ in batch]

    monkeypatch.setattr(Apertium, "translate", note)
    routes = [
        open_translator("apertium:en-gl", "en", "gl"),
        open_translator("apertium:en-gl+gl-es", "en", "es"),
        open_translator("apertium:en-gl+gl-es+es-pt", "en", "pt"),
    ]
    list(map_in_threads(lambda route: route.translate(["a dog"]), routes, 3))
    assert sorted(calls) == ["apertium:en-gl", "apertium:es-pt", "apertium:gl-es"]


def test_routes_are_shortest_first_without_dialects_or_loops():
    modes = ["fr-es", "eco-fr-es", "fra-cat", "cat-fra", "cat-spa", "fra-cat_pre2017", "cat-eng"]
    modes += ["eng-spa", "cat-ita", "ita-spa"]
    assert ["+".join(route) for route in find_routes("fr-FR", "spa", modes)] == [
        "fr-es",
        "fra-cat+cat-spa",
        "fra-cat+cat-ita+ita-spa",
        "fra-cat+cat-eng+eng-spa",
    ]


@pytest.mark.parametrize("missing", ["APERTIUM_DATADIR", "PATH"])
def test_a_missing_pair_names_its_package(missing, tmp_path, monkeypatch):
    monkeypatch.setenv(missing, str(tmp_path))
    with pytest.raises(TranslatorError, match="apt install apertium-oci-fra"):
        open_translator("apertium:fra-oci", "fr", "oc")
    with pytest.raises(TranslatorError, match="apt install apertium-br-fr"):
        choose_ensemble([], "br", "fr")


def test_each_installed_mode_is_filed_under_the_package_that_holds_it():
    for mode, path in find_installed_modes().items():
        assert mode not in PACKAGES or f"/{PACKAGES[mode]}/" in path.read_text()


@pytest.mark.parametrize("spec", ["es-fr", "fra-cat", "fra-cat+oc-es", "../fr-es", "fr-es+"])
def test_a_route_that_does_not_join_the_two_languages_is_refused(spec):
    with pytest.raises(SettingsError, match="apertium:"):
        open_translator(f"apertium:{spec}", "fr", "es")


@given(st.lists(st.text(r"ab[]^$/<>@\{}~#.", min_size=1), min_size=1))
def test_the_stream_format_reads_back_what_it_wrote(words):
    sentence = Marked(" ".join(words), (Mark(0, len(words[0]), 3),))
    assert decode(encode(sentence, 7, "en"), 7) == sentence


def test_a_segment_that_comes_back_with_another_number_is_no_translation():
    assert decode("hola .[][#6]", 7) is None


@real
@pytest.mark.parametrize("route", ["eng-spa", "en-gl+gl-es"])
def test_unknown_words_times_and_spellings_cross_whole(route):
    texts = ["goodnight", "at 10 am", "at five am", "at 9 PM", "me @ home", "Can YouTube talk?"]
    *answers, one, me = open_translator(f"apertium:{route}", "en", "es").translate(
        [*texts, "which one am i", "I am here"]
    )
    assert answers[:4] == ["goodnight", "en 10 am", "en cinco am", "en 9 PM"]
    assert "@" in answers[4]
    assert answers[5].lower().count("youtube") == 1
    assert "am" not in [*one.split(), *me.split()]


@real
def test_a_command_starts_with_a_verb():
    translator = open_translator("apertium:eng-spa", "en", "es")
    answers = translator.translate(["book a room", "Please open the door", "the book a man has"])
    assert [text.split()[n] for text, n in zip(answers, (0, 2, 1), strict=True)] == [
        "reservar",
        "abrir",
        "libro",
    ]


@real
def test_courtesies_are_not_taken_for_other_words():
    texts = ["call me please", "Sorry, no.", "hard to please"]
    please, sorry, verb = open_translator("apertium:eng-spa", "en", "es").translate(texts)
    assert (please[-9:], sorry, verb[-9:]) == ("por favor", "Perdón, no.", "complacer")


@pytest.mark.skipif(
    not find_installed_modes().keys() >= {"eng-cat", "cat-spa"}, reason="needs Catalan"
)
def test_a_word_that_the_first_hop_copies_is_not_translated_by_the_second():
    pivot = open_translator("apertium:eng-cat+cat-spa", "en", "es")
    assert pivot.translate(["i want rasa", "is Zenda a bot"]) == ["quiero rasa", "es Zenda un bot"]
    assert pivot.translate(["remind me"]) == ["recuérdame"]
    assert pivot.translate(["what's my name"]) == pivot.translate(["what is my name"])
    [(text, [mark])] = pivot.translate_marked([Marked("I work at SAP", (Mark(10, 13, 0),))])
    assert text[mark.start : mark.end] == "SAP"
