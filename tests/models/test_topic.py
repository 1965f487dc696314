import random
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import slu_port
from slu_port.core.rows import make_given_rows
from slu_port.models.examples import TrainingData
from slu_port.models.learner import make_learner
from slu_port.models.topic import (
    SAME_LANGUAGE,
    Background,
    Neighbours,
    Topic,
    TopicRow,
    fit_vector_topic,
    split_folds,
)
from slu_port.models.training import train_model
from slu_port.models.tuning import fit_vote
from slu_port.reading import read_corpus
from tests.models.toy import ROWS, row, trained

TESTS = Path(__file__).parents[1]
HOTEL = TESTS.parent / "corpora" / "hotel"
ELSEWHERE = ["xyzzy plugh", "wer gewinnt morgen", "", "🙂"]


def clusters(centres, count, seed):
    chance = np.random.default_rng(seed)
    intents = chance.integers(len(centres), size=count)
    vectors = centres[intents] + chance.normal(0, 0.5, (count, centres.shape[1]))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype("f4"), intents.tolist()


def test_the_threshold_is_just_high_enough_for_unrelated_vectors():
    ours, theirs = np.random.default_rng(0).normal(size=(2, 5, 32))
    (vectors, intents), background = clusters(ours, 400, 1), Background.read()
    utterances = [[TopicRow(str(n), str(intent), str(n))] for n, intent in enumerate(intents)]

    def embed(texts):
        if texts in (background.unrelated, background.answers):
            return clusters(theirs, len(texts), len(texts))[0]
        return vectors[list(map(int, texts))]

    neighbours, topic = fit_vector_topic(embed, utterances, SAME_LANGUAGE)
    own, other = (clusters(centres, 400, 2)[0] for centres in (ours, theirs))
    assert np.mean(topic.flag(neighbours.measure(own))) < 0.01
    assert 0.9 < np.mean(topic.flag(neighbours.measure(other))) < 1
    assert (Neighbours.load(neighbours.files()).measure(own) == neighbours.measure(own)).all()


def test_no_fold_splits_the_versions_of_an_utterance():
    groups = np.array(random.Random(0).choices(range(30), k=100))
    splits = list(split_folds(groups.tolist()))
    assert sorted(np.concatenate([held for _, held in splits])) == list(range(100))
    assert all(set(groups[learned]).isdisjoint(groups[held]) for learned, held in splits)


def test_a_large_dev_set_decides_the_threshold():
    dev = np.linspace(1, 2, 2_000)[:, None]
    for untuned in (0.5, 1.5):
        assert 0.04 < np.mean(Topic((1.0,), untuned).tune(dev).flag(dev)) < 0.1


def test_without_dev_new_rows_are_seldom_flagged():
    model = trained(read_corpus(HOTEL / "fr.train.jsonl"), make_learner("two-level"), "fr")
    parsed = model.parse(read_corpus(HOTEL / "fr.dev.jsonl"))
    assert np.mean([each.off_topic for each in parsed]) <= 0.1
    assert all(each.off_topic for each in model.parse(ELSEWHERE))


def test_a_corpus_from_a_template_does_not_flag_freer_wordings():
    parts = [
        ("quiero", "ponme", "dame"),
        ("un café", "un té"),
        ("con leche", "con hielo", "solo"),
        ("ya", "hoy", ""),
    ]
    model = trained([row(" ".join(words), "order") for words in product(*parts)])
    freer, strange = model.parse(["me das un café con leche", "qué tiempo hace en lugo"])
    assert (freer.off_topic, strange.off_topic) == (False, True)


def test_every_kind_and_the_vote_rank_intents_and_flag_strange_text():
    kinds = [make_learner("crf"), make_learner("two-level")]
    members = [
        train_model(TrainingData(make_given_rows(ROWS, "es"), "es"), settings, dev=ROWS)
        for settings in kinds
    ]
    for parser in (*(member.model for member in members), fit_vote(members, ROWS)[0]):
        known, *strange = parser.parse(["quiero un hotel en vigo", *ELSEWHERE])
        assert (known.off_topic, {each.off_topic for each in strange}) == (False, {True})
        best, *others = known.intent_ranking
        assert (best.intent, best.confidence) == (known.intent, known.intent_confidence)
        assert {other.intent for other in others} == {"price", "bye"}
        confidences = [ranked.confidence for ranked in known.intent_ranking]
        assert confidences == sorted(confidences, reverse=True)
        assert sum(confidences) <= 1


def test_a_corpus_without_intents_has_a_topic_too():
    model = trained(
        [row(f"quiero un hotel en [{city}](city)") for city in ("lugo", "vigo")]
        + [row("un hotel ya")]
    )
    known, strange = model.parse(["quiero un hotel en lugo", "xyzzy"])
    assert (known.intent, known.off_topic, strange.off_topic) == (None, False, True)


@pytest.mark.parametrize("name", ["crf", "two-level", "neural", "combination", "translate-input"])
def test_a_released_model_ranks_intents_and_flags_nothing(name):
    [parsed] = slu_port.load_model(TESTS / "stored" / "0.2.0" / name).parse(["xyzzy"])
    assert (parsed.intent_ranking[0].intent, parsed.off_topic) == (parsed.intent, False)
