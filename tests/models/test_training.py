import dataclasses
import pickle
import random

import pytest

from slu_port.core.rows import make_given_rows
from slu_port.core.swapping import ValuePool
from slu_port.models import linear
from slu_port.models.crf.learner import CrfLearner
from slu_port.models.examples import TrainingData
from slu_port.models.learner import Learner, make_learner
from slu_port.models.training import SubsetModels, train_model
from tests.models.toy import ROWS, concepts, row, trained, translated

DEFAULT = make_learner("crf")
PARTS = {"cities": ROWS[:6], "nights": ROWS[9:], "nothing": []}
DATA = TrainingData(translated(PARTS), "es")


def test_an_extra_row_outweighs_all_translations_of_a_source_row():
    versions = [row(f"{word} [suite](city)", "book", id=1) for word in ("una", "la", "esa")]
    own = row("una [suite](room)", "price")
    [parsed] = trained(versions, extra=[own]).parse([own])
    assert (parsed.intent, concepts(parsed)) == ("price", [("suite", "room")])


def test_unlabelled_text_teaches_new_words():
    logs = [f"quiero un hotel en oviedo{ending}" for ending in ("", " ya", " hoy")]
    settings = dataclasses.replace(DEFAULT, rejection=False)
    before, after = (
        trained(ROWS, settings, unlabelled=t).guess(["oviedo"]).rows[0] for t in ((), logs)
    )
    assert (after.intent, concepts(after)) == ("book", [("oviedo", "city")])
    assert after.intent_confidence > before.intent_confidence


def test_a_model_does_not_learn_from_what_it_doubts():
    unmoved = trained(ROWS, unlabelled=["xyzzy", "a" * 20_000])
    assert unmoved.parse(ROWS) == trained(ROWS).parse(ROWS)


@pytest.mark.parametrize("kind", ["crf", "two-level"])
def test_a_teacher_labels_the_logs_for_its_pupil(kind):
    meals = [row(f"ponme {n} de [cena](meal)", "order") for n in ("algo", "más", "poco")]
    teacher = train_model(TrainingData(make_given_rows([*ROWS, *meals], "es"), "es"), DEFAULT)
    pupil = trained(ROWS, make_learner(kind), unlabelled=meals, teacher=teacher)
    [parsed] = pupil.parse(meals[:1])
    assert (parsed.intent, concepts(parsed)) == ("order", [("cena", "meal")])


def test_the_parse_of_dev_is_the_models_and_is_kept_with_it(monkeypatch):
    first = train_model(DATA, DEFAULT, dev=ROWS, keep=True)
    assert first.dev == first.model.parse(ROWS)
    monkeypatch.setattr(Learner, "fit", None)
    again = train_model(DATA, DEFAULT, dev=ROWS, keep=True)
    assert (again.dev, again.model.parse(ROWS)) == (first.dev, first.dev)


def test_kinds_that_share_rows_share_an_intent_classifier():
    assert trained(ROWS).classifier is trained(ROWS, make_learner("two-level")).classifier


def test_swapped_values_keep_their_label_and_their_frame():
    pool, chooser = ValuePool([ROWS[0], row("à [lyon](city) [ici](other)")]), random.Random(0)
    made = {pool.swapped(ROWS[1], chooser).text for _ in range(20)}
    assert made == {"quiero un hotel en lugo", "quiero un hotel en lyon"}
    assert set(pool.each_placed(ROWS[:2], chooser)) == made


def test_the_papers_search_trains_the_papers_model_on_the_union():
    paper = make_learner("crf", paper=True)
    union = trained([*PARTS["cities"], *PARTS["nights"]], paper)
    assert SubsetModels(DATA, paper)(("cities", "nights")).parse(ROWS) == union.parse(ROWS)


@pytest.mark.parametrize("kind", ["crf", "two-level"])
def test_a_subset_knows_what_its_translators_and_people_gave_and_no_more(kind):
    dev, extra = [ROWS[1], ROWS[9]], [row("ponme algo de [cena](meal)", "order")]
    models = pickle.loads(
        pickle.dumps(SubsetModels(DATA._replace(extra=extra), make_learner(kind)))
    )

    def parse(names):
        return models(names).parse([*dev, *extra])

    assert list(map(concepts, parse(tuple(PARTS)))) == list(map(concepts, [*dev, *extra]))
    assert {span.label for each in parse(("cities",)) for span in each.spans} == {"city", "meal"}


def test_searches_share_the_models_of_each_translator(monkeypatch):
    expected = SubsetModels(DATA, DEFAULT)(("cities", "nights")).parse(ROWS)
    monkeypatch.setattr(CrfLearner, "fit_tagger", lambda *_: pytest.fail("trained again"))
    monkeypatch.setattr(linear, "_train_intents_once", None)
    assert SubsetModels(DATA, DEFAULT)(("cities", "nights")).parse(ROWS) == expected
    SubsetModels(DATA, make_learner("two-level"))(("cities",))
