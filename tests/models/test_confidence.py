import random
from itertools import product
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from slu_port.core.errors import SettingsError
from slu_port.core.parser import unlabelled
from slu_port.core.rows import Origin, Row, make_given_rows
from slu_port.models.calibration import Calibration, Curve
from slu_port.models.combination import Combination, Vote
from slu_port.models.examples import TrainingData
from slu_port.models.learner import make_learner
from slu_port.models.suggestion import pick_most_useful
from slu_port.models.training import train_model
from slu_port.models.tuning import Trained, find_threshold, fit_calibration, fit_curve, fit_vote
from tests.models.toy import CITIES, ROWS, concepts, row, trained


def guess(markup, confidence, intent=None):
    plain = replace(row(markup, intent), intent_confidence=confidence)
    return plain.with_spans(replace(span, confidence=confidence) for span in plain.spans)


@pytest.fixture(scope="module")
def model():
    return trained(ROWS)


def test_a_calibrated_confidence_is_the_share_that_is_right():
    chooser, truth = random.Random(0), {0.9: 0.5, 0.999: 0.8}
    curve = fit_curve(Curve(), [(said, chooser.random() < truth[said]) for said in [*truth] * 1000])
    assert [curve(said) for said in truth] == pytest.approx([0.5, 0.8], abs=0.03)


def test_no_outcomes_leave_confidences_as_they_are():
    assert fit_curve(Curve(), [])(0.7) == 0.7


def test_the_threshold_drops_wrong_guesses_and_keeps_right_ones():
    dev = [row("en [lugo](city)"), row("gracias")]
    guesses = [guess("en [lugo](city)", 0.5), guess("[gracias](city)", 0.32)]
    assert find_threshold(dev, guesses).value == 0.35


def test_a_small_dev_set_moves_the_threshold_little_and_a_large_one_far():
    dev = [row("en [lugo](city)"), row("gracias")]
    guesses = [guess("en [lugo](city)", 0.9), guess("[gracias](city)", 0.62)]
    usual = Calibration(threshold=0.3)
    small, large = (
        fit_calibration(usual, dev * n, guesses * n, rejection=True) for n in (10, 2_000)
    )
    assert 0.3 < small.threshold < 0.35 and 0.6 < large.threshold < 0.65


def test_without_dev_a_model_of_translations_is_less_sure_of_its_spans(model):
    ported = [Row(each, "es", Origin.MACHINE, source=each) for each in ROWS]
    curve = train_model(TrainingData(ported, "es"), make_learner("crf")).model.calibration.spans
    assert curve(0.99) < model.calibration.spans(0.99) < 0.99


def test_a_corpus_of_a_few_patterns_is_sure_of_those_patterns():
    frames = {
        "weather": ("qué tiempo hace en", "llueve en", "quiero saber si nieva en"),
        "book": ("quiero ir a", "qué billete hay a", "resérvame algo en"),
    }
    rows = [
        row(f"{frame} [{city}](city)", intent)
        for intent in frames
        for frame, city in product(frames[intent], CITIES)
    ]
    assert min(each.intent_confidence for each in trained(rows).parse(rows)) > 0.9


def test_the_paper_preset_rejects_nothing():
    dev = [*ROWS[:1], *(replace(each, spans=()) for each in ROWS)]
    assert trained(ROWS, make_learner("crf", paper=True), dev=dev).calibration.threshold == 0


def test_a_dev_set_without_concepts_leaves_spans_as_they_are(model):
    tuned = trained(ROWS, dev=[replace(r, spans=()) for r in ROWS])
    assert [each.spans for each in tuned.parse(ROWS)] == [each.spans for each in model.parse(ROWS)]


def test_members_that_agree_outvote_a_surer_one():
    opinions = [
        guess("en [san sebastián](city)", 0.6, "book"),
        guess("en san [sebastián](city)", 0.5, "book"),
        guess("en san [sebastián](name)", 0.8, "bye"),
    ]
    elected = Vote((1 / 3,) * 3, (1 / 3,) * 3)(opinions)
    assert (elected.intent, concepts(elected)) == ("book", [("san sebastián", "city")])


def test_a_saved_combination_knows_what_either_member_does(tmp_path):
    members = [
        train_model(TrainingData(make_given_rows(rows, "es"), "es"), make_learner("crf"), dev=ROWS)
        for rows in (ROWS[:6] + ROWS[12:], ROWS[9:])
    ]
    combined, parsed_dev = fit_vote(members, ROWS)
    assert parsed_dev == combined.parse(ROWS)
    combined.save(tmp_path)
    dev = [ROWS[1], ROWS[9]]
    parsed = Combination.load(tmp_path).parse(dev)
    assert parsed == combined.parse(dev)
    assert list(map(concepts, parsed)) == list(map(concepts, dev))


def test_a_combination_needs_two_models(model):
    with pytest.raises(SettingsError, match="two models"):
        fit_vote([Trained(model, [])], ROWS)


def test_suggestions_cover_each_common_pattern_before_oddities():
    doubting_all_alike = SimpleNamespace(
        parse=lambda rows: [replace(each, intent_confidence=0.5) for each in unlabelled(rows)]
    )
    logs = [
        *(f"hay piscina para {who}" for who in ("niños", "todos", "perros")),
        *(f"admiten tarjeta de {kind}" for kind in ("crédito", "débito", "regalo")),
        "xyzzy plugh frotz blorb",
    ]
    chosen = pick_most_useful(doubting_all_alike, logs, 2)
    assert {each.text.split()[0] for each in chosen} == {"hay", "admiten"}


def test_suggestions_are_labelled_and_neither_repeated_nor_done_already(model):
    logs = ["quiero un hotel en lugo", "Quiero un hotel en Lugo.", "", "adiós"]
    [chosen] = pick_most_useful(model, logs, 9, labelled=[row("¡Adiós!")])
    assert concepts(chosen) == [("lugo", "city")]
