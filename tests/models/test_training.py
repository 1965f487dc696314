import pickle

import pytest
from msgspec.structs import replace

import slu_port
from slu_port.core.errors import OutputError, SettingsError
from slu_port.models.augmentation import swapped_values
from slu_port.models.self_training import self_labelled
from slu_port.models.settings import ModelSettings
from slu_port.models.subsets import subset_parser
from slu_port.models.training import train_model
from tests.models.toy import ROWS, concepts, row

DEFAULT = ModelSettings()
PARTS = {"cities": ROWS[:6], "nights": ROWS[9:], "nothing": []}


def test_an_extra_row_outweighs_all_translations_of_a_source_row():
    versions = [row(f"{word} [suite](city)", "book", id=1) for word in ("una", "la", "esa")]
    own = row("una [suite](room)", "price")
    [parsed] = train_model(versions, "es", DEFAULT, extra=[own]).parse([own])
    assert (parsed.intent, concepts(parsed)) == ("price", [("suite", "room")])


def test_unlabelled_text_teaches_new_words():
    logs = [f"quiero un hotel en oviedo{ending}" for ending in ("", " ya", " hoy")]
    before, after = (
        train_model(ROWS, "es", replace(DEFAULT, rejection=False), unlabelled=texts).parse(
            ["oviedo"]
        )[0]
        for texts in ((), logs)
    )
    assert (after.intent, concepts(after)) == ("book", [("oviedo", "city")])
    assert after.intent_confidence > before.intent_confidence


def test_a_model_does_not_learn_from_what_it_doubts():
    teacher = train_model(ROWS, "es", DEFAULT)
    texts = ["muchas gracias", "muchas gracias", "xyzzy", "a" * 20_000]
    assert [each.text for each in self_labelled(teacher, texts)] == ["muchas gracias"]


def test_swapped_values_keep_their_label_and_their_frame():
    made = swapped_values(ROWS[:6], [row("à [lyon](city) [ici](other)")], limit=9, seed=0)
    assert len(made) == 9
    assert all(each.text == f"quiero un hotel en {concepts(each)[0][0]}" for each in made)
    assert {value for each in made for value, _ in concepts(each)} >= {"lyon", "lugo"}


def test_the_papers_search_trains_the_papers_model_on_the_union():
    paper = ModelSettings.paper()
    union = train_model([*PARTS["cities"], *PARTS["nights"]], "es", paper)
    assert subset_parser(PARTS, ROWS, paper)(("cities", "nights")) == union.parse(ROWS)


@pytest.mark.parametrize("kind", ["crf", "two-level"])
def test_a_subset_knows_what_its_parts_know_and_no_more(kind):
    dev = [ROWS[1], ROWS[9]]
    parse = pickle.loads(pickle.dumps(subset_parser(PARTS, dev, ModelSettings(kind))))
    assert list(map(concepts, parse(tuple(PARTS)))) == list(map(concepts, dev))
    alone = parse(("cities",))
    assert {span.label for each in alone for span in each.spans} == {"city"}
    assert alone == subset_parser({"cities": ROWS[:6]}, dev, ModelSettings(kind))(("cities",))


def test_searches_share_the_models_of_their_parts():
    kept = {}

    def keep(inputs, train):
        return kept.get(inputs) or kept.setdefault(inputs, train())

    for kind in ("crf", "two-level"):
        parse = subset_parser(PARTS, ROWS, ModelSettings(kind), keep=keep)
        for names in [("cities",), ("nights",), ("cities", "nights")]:
            parse(names)
    assert len(kept) == 4  # a CRF and an intent classifier for each part


def test_train_takes_rows_or_several_corpora(tmp_path):
    slu_port.write_corpus(slu_port.Corpus(tuple(ROWS[:6])), tmp_path / "first.jsonl")
    whole = slu_port.train(ROWS, language="spa")
    joined = slu_port.train([tmp_path / "first.jsonl", ROWS[6:]], language="es")
    assert whole.saved() == joined.saved()


def test_train_refuses_a_bad_preset_or_folder_before_reading(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(SettingsError, match="default or paper"):
        slu_port.train("missing.jsonl", language="es", preset="best")
    with pytest.raises(OutputError, match=r"notes\.txt"):
        slu_port.train("missing.jsonl", language="es", out=tmp_path)
