import ctypes
import json
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn_crfsuite import CRF

from slu_port.core.bio import to_spans, to_tags
from slu_port.core.rows import group_rows, make_given_rows
from slu_port.formats.markup import parse_markup
from slu_port.lang.tokens import Spelling, tokenize
from slu_port.models.crf import Algorithm, CrfSettings
from slu_port.models.crf.learner import CrfLearner
from slu_port.models.crf.tagger import CrfTagger
from slu_port.models.features import Sentences
from slu_port.reading import read_corpus
from tests.models.toy import ROWS, concepts

HOTEL = Path(__file__).parents[3] / "corpora" / "hotel"


SPELLING = Spelling.of("es")


def train_on(rows, settings):
    return CrfLearner("crf", settings).fit_tagger(group_rows(make_given_rows(rows, "es")), SPELLING)


@given(st.lists(st.text(" \t\nab.'É\u0301\u200d后க்"), max_size=4))
def test_sentences_hold_the_tokens_of_the_tokenizer(texts):
    sentences = Sentences(texts, SPELLING)
    words = [sentences.vocabulary[number] for number in sentences.word_ids]
    ours = zip(sentences.owners, *sentences.offsets.T, words, strict=True)
    assert list(ours) == [(n, *token) for n, text in enumerate(texts) for token in tokenize(text)]


def window(row):
    words = ["", "", *(token.word for token in tokenize(row.text)), "", ""]
    return [[f"{step}={words[at + step]}" for step in range(5)] for at in range(len(words) - 4)]


def test_the_papers_crf_tags_as_crfsuite_does():
    train, dev = read_corpus(HOTEL / "fr.train.jsonl"), read_corpus(HOTEL / "fr.dev.jsonl")
    settings = CrfLearner.paper_settings
    ctypes.CDLL(None).srand(1)
    crf = CRF(algorithm="ap", max_iterations=settings.epochs)
    crf.fit(map(window, train), [to_tags(tokenize(row.text), row.spans) for row in train])
    theirs = [
        row.with_spans(to_spans(tokenize(row.text), crf.predict_single(window(row)))) for row in dev
    ]
    ours = train_on(train, settings).tag(dev)
    assert list(map(concepts, ours)) == list(map(concepts, theirs))


@pytest.mark.parametrize("trainer", get_args(Algorithm))
def test_every_trainer_fits(trainer):
    settings = CrfSettings(trainer=trainer, epochs=20, word_dropout=False, best_path=True)
    tagger = train_on(ROWS, settings)
    assert list(map(concepts, tagger.tag(ROWS))) == list(map(concepts, ROWS))


@pytest.mark.parametrize(("n_labels", "factored"), [(20, False), (21, True)])
def test_only_many_labels_are_factored(n_labels, factored):
    rows = [parse_markup(f"pon [la {n}](label{n}) ya") for n in range(n_labels)]
    files = train_on(rows, CrfSettings()).files()
    assert json.loads(files["settings.json"])["factored"] is factored
    assert concepts(CrfTagger.load(files).tag(rows)[3]) == [("la 3", "label3")]
