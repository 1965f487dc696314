import ctypes
import json
from itertools import product
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn_crfsuite import CRF

from slu_port.core.bio import to_spans, to_tags
from slu_port.core.tokens import tokenize
from slu_port.formats.markup import parse_markup
from slu_port.formats.reading import read_corpus
from slu_port.models.crf.decoding import Trellis, odds
from slu_port.models.crf.settings import CrfSettings, Trainer
from slu_port.models.crf.tagger import CrfTagger
from slu_port.models.sentences import Sentences
from tests.models.toy import ROWS, concepts

HOTEL = Path(__file__).parents[3] / "corpora" / "hotel"


def enumerated(emissions, transitions):
    """One sentence's best path and marginals, by listing every path."""
    places = np.arange(len(emissions))
    paths = np.array(list(product(range(len(transitions)), repeat=len(places))))
    scores = emissions[places, paths].sum(1) + transitions[paths[:, :-1], paths[:, 1:]].sum(1)
    chances = np.exp(scores) / np.exp(scores).sum()
    return paths[scores.argmax()], [np.bincount(tags, chances) for tags in paths.T]


def test_batch_decoding_equals_enumeration():
    sentences = Sentences(["a " * length for length in (2, 0, 5, 1, 5, 3)])
    random = np.random.default_rng(0)
    emissions, transitions = random.normal(0, 2, (16, 3)), -random.exponential(2, (3, 3))
    each = [own for own in np.split(emissions, sentences.starts) if len(own)]
    paths, marginals = zip(*(enumerated(own, transitions) for own in each), strict=True)
    trellis = Trellis(emissions, sentences)
    assert trellis.best_paths(transitions).tolist() == np.concatenate(paths).tolist()
    assert trellis.marginals(odds(transitions)) == pytest.approx(np.concatenate(marginals))


@given(st.lists(st.text(" \t\nab.'É\u0301\u200d后க்"), max_size=4))
def test_sentences_hold_the_tokens_of_the_tokenizer(texts):
    sentences = Sentences(texts)
    words = [sentences.vocabulary[number] for number in sentences.word_ids]
    ours = zip(sentences.owners, *sentences.offsets.T, words, strict=True)
    assert list(ours) == [(n, *token) for n, text in enumerate(texts) for token in tokenize(text)]


def window(row):
    words = ["", "", *(token.word for token in tokenize(row.text)), "", ""]
    return [[f"{step}={words[at + step]}" for step in range(5)] for at in range(len(words) - 4)]


def test_the_papers_crf_tags_as_crfsuite_does():
    train, dev = read_corpus(HOTEL / "fr.train.jsonl"), read_corpus(HOTEL / "fr.dev.jsonl")
    settings = CrfSettings.paper()
    ctypes.CDLL(None).srand(1)
    crf = CRF(algorithm="ap", max_iterations=settings.epochs)
    crf.fit(map(window, train), [to_tags(tokenize(row.text), row.spans) for row in train])
    theirs = [
        row.with_spans(to_spans(tokenize(row.text), crf.predict_single(window(row)))) for row in dev
    ]
    ours = CrfTagger.train(train, settings, seed=0).tag(dev)
    assert list(map(concepts, ours)) == list(map(concepts, theirs))


@pytest.mark.parametrize("trainer", get_args(Trainer))
def test_every_trainer_fits(trainer):
    settings = CrfSettings(trainer=trainer, epochs=20, word_dropout=False, best_path=True)
    tagger = CrfTagger.train(ROWS, settings, seed=0)
    assert list(map(concepts, tagger.tag(ROWS))) == list(map(concepts, ROWS))


@pytest.mark.parametrize(("n_labels", "factored"), [(20, False), (21, True)])
def test_only_many_labels_are_factored(n_labels, factored):
    rows = [parse_markup(f"pon [la {n}](label{n}) ya") for n in range(n_labels)]
    files = CrfTagger.train(rows, CrfSettings(), seed=0).files()
    assert json.loads(files["settings.json"])["factored"] is factored
    assert concepts(CrfTagger.load(files).tag(rows)[3]) == [("la 3", "label3")]
