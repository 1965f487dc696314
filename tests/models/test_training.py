import pickle
import random

import pytest
from msgspec.structs import replace

from slu_port.core.rows import (
    make_given_rows,
)
from slu_port.core.swapping import ValuePool
from slu_port.models import intents, subsets, training
from slu_port.models.settings import ModelSettings
from slu_port.models.subsets import subset_parser
from slu_port.models.training import train_model
from tests.models.toy import ROWS, concepts, row, trained, translated

DEFAULT = ModelSettings()
PARTS = {"cities": ROWS[:6], "nights": ROWS[9:], "nothing": []}
DATA = translated(PARTS)


def test_an_extra_row_outweighs_all_translations_of_a_source_row():
    versions = [row(f"{word} [suite](city)", "book", id=1) for word in ("una", "la", "esa")]
    own = row("una [suite](room)", "price")
    [parsed] = trained(versions, extra=[own]).parse([own])
    assert (parsed.intent, concepts(parsed)) == ("price", [("suite", "room")])


def test_unlabelled_text_teaches_new_words():
    logs = [f"quiero un hotel en oviedo{ending}" for ending in ("", " ya", " hoy")]
    settings = replace(DEFAULT, rejection=False)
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
    teacher = train_model(make_given_rows([*ROWS, *meals], "es"), "es", DEFAULT)
    pupil = trained(ROWS, ModelSettings(kind), unlabelled=meals, teacher=teacher)
    [parsed] = pupil.parse(meals[:1])
    assert (parsed.intent, concepts(parsed)) == ("order", [("cena", "meal")])


def test_the_parse_of_dev_is_the_models_and_is_kept_with_it(monkeypatch):
    first = train_model(DATA, "es", DEFAULT, dev=ROWS, keep=True)
    assert first.dev == first.model.parse(ROWS)
    monkeypatch.setattr(training, "fit_model", None)
    again = train_model(DATA, "es", DEFAULT, dev=ROWS, keep=True)
    assert (again.dev, again.model.parse(ROWS)) == (first.dev, first.dev)


def test_kinds_that_share_rows_share_an_intent_classifier():
    assert trained(ROWS).classifier is trained(ROWS, ModelSettings("two-level")).classifier


def test_swapped_values_keep_their_label_and_their_frame():
    pool, chooser = ValuePool([ROWS[0], row("à [lyon](city) [ici](other)")]), random.Random(0)
    made = {pool.swapped(ROWS[1], chooser).text for _ in range(20)}
    assert made == {"quiero un hotel en lugo", "quiero un hotel en lyon"}
    assert set(pool.each_placed(ROWS[:2], chooser)) == made


def test_the_papers_search_trains_the_papers_model_on_the_union():
    paper = ModelSettings.paper()
    union = trained([*PARTS["cities"], *PARTS["nights"]], paper)
    assert subset_parser(DATA, ROWS, "es", paper)(("cities", "nights")) == union.parse(ROWS)


@pytest.mark.parametrize("kind", ["crf", "two-level"])
def test_a_subset_knows_what_its_translators_and_people_gave_and_no_more(kind):
    dev, extra = [ROWS[1], ROWS[9]], [row("ponme algo de [cena](meal)", "order")]
    parse = subset_parser(DATA, [*dev, *extra], "es", ModelSettings(kind), extra=extra)
    parse = pickle.loads(pickle.dumps(parse))
    assert list(map(concepts, parse(tuple(PARTS)))) == list(map(concepts, [*dev, *extra]))
    assert {span.label for each in parse(("cities",)) for span in each.spans} == {"city", "meal"}


def test_searches_share_the_models_of_each_translator(monkeypatch):
    expected = subset_parser(DATA, ROWS, "es", DEFAULT, keep=True)(("cities", "nights"))
    monkeypatch.setattr(subsets, "fit_tagger", None)
    monkeypatch.setattr(intents, "_fit_once", None)
    assert subset_parser(DATA, ROWS, "es", DEFAULT, keep=True)(("cities", "nights")) == expected
    subset_parser(DATA, ROWS, "es", ModelSettings("two-level"), keep=True)(("cities",))
