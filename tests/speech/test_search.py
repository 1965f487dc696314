import math

import numpy as np
import pytest

import slu_port
from slu_port.ngram.language_model import open_arpa
from slu_port.speech.guide import Guide
from slu_port.speech.hypotheses import UnfinishedError
from slu_port.speech.whisper import Search, Tokens

# As in Whisper's vocabulary, the commonest come first.
PIECES = [
    *(" a", " no", " in", " for", " book", " Book", " room", " two", " 2", " nights", " bus"),
    *(" call", " more", " part", " paris", " nie", " kel", "mora", " bos", "ton", " tokyo"),
    *(" parish", "ు", ",", "."),
    "",
]
TOKENS = Tokens.of(
    lambda tokens: "".join(PIECES[token] for token in tokens),
    len(PIECES),
    " 2".__eq__,
)


class Scripted:
    """A decoder whose logits depend only on how many tokens came before."""

    def __init__(self, steps):
        self.steps, self.depths = [*steps, *[{"": 0}] * 20], [0]

    def __len__(self):
        return len(self.depths)

    def logits(self, depths):
        return np.array([[self.steps[n].get(piece, -40.0) for piece in PIECES] for n in depths])

    def grow(self, tokens, parents):
        self.depths += (new := [self.depths[parent] + 1 for parent in parents])
        return self.logits(new)


@pytest.fixture(scope="module")
def guide(arpa):
    return Guide.open(arpa, "en")


def listed(guide, *steps, room=40, seconds=3):
    decoder = Scripted([{step: 0} if isinstance(step, str) else step for step in steps])
    return Search(TOKENS, guide).run(decoder, decoder.logits([0]), room, seconds)


def searched(guide, *steps):
    """The recognizer's own choice, and the guided one."""
    nbest = listed(guide, *steps)
    (best,) = guide.choose_best(nbest, [guide.weights])
    return max(nbest, key=lambda each: each.score).text, nbest[best].text


def test_a_sentence_scores_as_in_kenlm(guide, arpa):
    pytest.importorskip("kenlm")
    for text in ("book a room in boston", "cancel a room for my nights"):
        expected = math.log(10) * open_arpa(arpa).score(text)
        assert guide.score_sentence(text.title() + ".").score == pytest.approx(expected, abs=0.01)


def test_half_a_word_has_the_chance_of_all_the_words_that_start_so(guide):
    def chance(text):
        return math.exp(guide.score_beginning(text).score)

    assert chance("book a room in Kel") == pytest.approx(chance("book a room in kelmora,"))
    assert chance("b") == pytest.approx(chance("book,") + chance("boston,"), abs=1e-4)
    assert chance("book a room in kel,") < chance("book a room in kel") / 1_000


def test_a_known_word_wins_from_far_down_the_recognizer_s_list(guide):
    unclear = {" call": 0, " bus": -1, " no": -1, " more": -1, " tokyo": -2, " kel": -3}
    steps = " book", " a", " room", " in", unclear, {" more": 0, " no": -1, "mora": -2}
    assert searched(guide, *steps) == ("book a room in call more", "book a room in kelmora")


def test_a_word_that_is_clearly_said_stands_though_the_model_lacks_it(guide):
    steps = " book", {" no": 0, " a": -14}, " room", " in", {" tokyo": 0, " bos": -14}
    assert searched(guide, *steps)[1] == "book no room in tokyo"


def test_a_negation_is_never_explained_away(guide):
    steps = " book", {" no": 0, " a": -1}, " room", " in", " bos", "ton"
    assert searched(guide, *steps)[1] == "book no room in boston"


@pytest.mark.parametrize(
    ("heard", "margin", "chosen"),
    [(" parish", 1, "parish"), (" part", 1, "paris"), (" part", 5, "part")],
    ids=["a rarer word stands", "a commoner word yields", "unless it is certain"],
)
def test_the_guide_does_not_overrule_a_word_that_the_recognizer_was_sure_of(
    guide, heard, margin, chosen
):
    steps = " book", " a", " room", " in", {heard: 0, " paris": -margin}, " for", " two", " nights"
    assert searched(guide, *steps)[1] == f"book a room in {chosen} for two nights"


def test_a_negation_stands_in_a_language_for_which_none_are_listed(guide):
    steps = " book", {" nie": 0, " a": -1}, " room", " in", " bos", "ton"
    assert searched(guide, *steps)[1] == "book nie room in boston"


def test_a_word_s_confidence_is_not_lowered_by_capitals_or_commas_nor_raised_by_the_guide(guide):
    steps = {" Book": 0, " book": 0}, {",": 0, " a": 0}, {" room": 0, " tokyo": 0}
    (found,) = (each for each in listed(guide, *steps) if each.text.lower() == "book a room")
    assert found.confidences == pytest.approx((1, 1, 0.5))


def test_a_script_that_takes_many_tokens_a_second_is_written_to_its_end(guide):
    (only,) = listed(guide, " a", *(["ు"] * 10 + ["ton"]) * 7, room=444, seconds=2)
    assert len(only.text) == 92


def test_a_loop_or_more_than_anyone_could_have_said_is_given_up(guide):
    assert listed(guide, " a", *["ు"] * 500, room=444, seconds=20) == []
    assert listed(guide, *[" tokyo", " room", " more"] * 9, room=444, seconds=1) == []


def test_a_transcript_that_outgrows_the_decoder_is_not_replaced_by_its_beginning(guide):
    with pytest.raises(UnfinishedError):
        listed(guide, " book", {" a": 0, "": -0.5}, *[" room"] * 9, room=8)


def test_speech_about_something_else_is_not_made_to_fit(guide):
    ways = [(" call", " book"), (" more", " a"), (" tokyo", " room"), (" bus", " in")]
    assert (
        searched(guide, *({said: 0, known: -3} for said, known in ways))[1] == "call more tokyo bus"
    )


def test_a_sentence_is_not_cut_short_to_please_the_model(guide):
    steps = " book", " a", " room", " in", " bos", "ton", {" bus": 0, "": -2}, " tokyo"
    assert searched(guide, *steps)[1] == "book a room in boston bus tokyo"


def test_capitals_and_marks_do_not_fill_the_beam_and_numbers_are_spelt(guide):
    steps = {" Book": 0, " book": -1}, " for", {" 2": 0, " two": -20}, " nights", {".": 0, ",": -1}
    (only,) = listed(guide, *steps)
    assert (only.text, only.score) == ("Book for two nights.", pytest.approx(0, abs=0.01))


def test_a_model_that_expects_anything_weighs_less_and_none_weighs_nothing(guide, tmp_path):
    words = np.random.default_rng(0).integers(0, 100, (300, 6)).astype(str)
    slu_port.make_lm(list(map(" ".join, words)), out=tmp_path / "wide.arpa", method="union")
    wide, none = Guide.open(tmp_path / "wide.arpa", "en"), Guide.open(None, "en")
    assert guide.weights.language > 2 * wide.weights.language > none.weights.language == 0
    assert [each.writes_digits for each in (guide, wide, none)] == [False, True, True]
