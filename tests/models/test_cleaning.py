import pytest

import slu_port
from slu_port.core.utterance import Utterance
from slu_port.formats.markup import parse_markup
from slu_port.lang.tokens import Spelling
from slu_port.models.cleaning import Cleaner

SPANISH = Spelling.of("es")

TRANSCRIPTS = [parse_markup("a las [siete p. m.](time)"), *[parse_markup("apaga la luz")] * 9]


@pytest.mark.parametrize(
    ("typed", "seen"),
    [
        ("Un chiste.", "un chiste "),
        ("Hola. Un chiste", "hola  un chiste"),
        ("a las dos P. M.", "a las dos p. m."),
    ],
)
def test_a_labelled_abbreviation_does_not_make_every_full_stop_a_concept(typed, seen):
    assert Cleaner.learn(TRANSCRIPTS, SPANISH).clean(typed).text == seen


def test_full_stops_that_training_is_full_of_are_kept():
    cleaner = Cleaner.learn([parse_markup("apaga la luz.")] * 5, SPANISH)
    assert cleaner.clean("un chiste.").text == "un chiste."


@pytest.mark.parametrize("kind", ["crf", "neural"])
def test_emoji_and_smileys_are_learned_from_one_example(kind):
    examples = {
        "affirm": ["yes", "sure", "of course", "👍", ":)"],
        "deny": ["no", "not now", "never", "👎", ":("],
        "order": ["I need a lamp", "send a table", "one chair please"],
    }
    rows = [Utterance(text=text, intent=intent) for intent in examples for text in examples[intent]]
    parsed = slu_port.train(rows, language="en", model=kind).parse(["👍", "👎!", ":)", ":("])
    assert [(row.intent, row.off_topic) for row in parsed] == [
        ("affirm", False),
        ("deny", False),
    ] * 2


def test_a_mark_that_stood_alone_is_still_hidden_among_words():
    cleaner = Cleaner.learn(TRANSCRIPTS, SPANISH).with_signs(["?", "hola 😀"])
    assert [cleaner.clean(text).text for text in ("?", "¿sí? 😀 🎉")] == ["?", " sí  😀  "]
