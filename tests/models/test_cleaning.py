import pytest

from slu_port.core.tokens import Spelling
from slu_port.formats.markup import parse_markup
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
