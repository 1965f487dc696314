"""The sparse rankers against Ravi and Artstein's equations, written out as they are printed."""

from math import log, prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slu_port.qa.links import Links, Question, Response
from slu_port.qa.rankers import train_ranker
from slu_port.qa.settings import QaSettings, RankerKind, Smoothing


def smoothed(word, text, corpus, weight):
    """Equations 1 and 4."""
    in_corpus = sum(other.count(word) for other in corpus) / sum(map(len, corpus))
    return weight * text.count(word) / len(text) + (1 - weight) * in_corpus


def literal_lm(query, links, weights):
    corpus = [text.split() for text in links.texts]
    vocabulary = {word for text in corpus for word in text}

    def pi(text, word, weight=weights.questions):
        return smoothed(word, text, corpus, weight)

    def p(word):  # equation 2
        above = sum(pi(s, word) * prod(pi(s, q) for q in query) for s in corpus)
        return above / sum(prod(pi(s, q) for q in query) for s in corpus)

    yield sum(p(w) * log(p(w) / pi(corpus[0], w, 0)) for w in vocabulary)  # the corpus alone
    for response in links.responses:
        linked = [q.text for q in links.questions if response.id in q.response_ids]
        pseudo = " ".join(linked).split()
        yield sum(p(w) * log(p(w) / pi(pseudo, w, weights.responses)) for w in vocabulary)  # 3


def literal_clm(query, links, weights):
    questions = [text.split() for text in links.texts]
    responses = {response.id: response.text.split() for response in links.responses}
    pairs = [(q.text.split(), responses[id]) for q in links.questions for id in q.response_ids]
    vocabulary = {word for text in responses.values() for word in text}

    def likelihood(s):
        return prod(smoothed(q, s, questions, weights.questions) for q in query)

    def phi(r, word, weight=weights.responses):
        return smoothed(word, r, responses.values(), weight)

    def p(word):  # equation 5
        above = sum(phi(r, word) * likelihood(s) for s, r in pairs)
        return above / sum(likelihood(s) for s, _ in pairs)

    yield sum(p(w) * log(p(w) / phi(pairs[0][1], w, 0)) for w in vocabulary)  # the corpus alone
    for r in responses.values():
        yield sum(p(w) * log(p(w) / phi(r, w)) for w in vocabulary)  # equation 6


def sentences(words):
    return st.lists(st.sampled_from(words), min_size=1, max_size=5).map(" ".join)


@st.composite
def characters(draw):
    ids = st.lists(st.sampled_from("123"), min_size=1, unique=True).map(tuple)
    questions = draw(st.lists(st.builds(Question, sentences("abcde"), ids), min_size=1, max_size=6))
    linked = sorted({id for question in questions for id in question.response_ids})
    return Links(tuple(questions), tuple(Response(id, draw(sentences("abxyz"))) for id in linked))


WEIGHTS = st.sampled_from([0.1, 0.5, 0.99])


@pytest.mark.parametrize(("kind", "literal"), [("lm", literal_lm), ("clm", literal_clm)])
@given(characters(), sentences("abcdef"), st.builds(Smoothing, WEIGHTS, WEIGHTS))
def test_scores_follow_the_papers_divergences(kind, literal, links, query, weights):
    ranker = train_ranker(
        links, "en", QaSettings(ranker=RankerKind(kind), smoothing=weights), None
    )[0]
    known = [word for word in query.split() if word in " ".join(links.texts)]
    of_corpus, *of_responses = literal(known, links, weights)
    assert of_corpus - ranker.scores([query])[0] == pytest.approx(of_responses)


@pytest.mark.parametrize("kind", [RankerKind.LM, RankerKind.CLM])
def test_a_long_question_does_not_underflow(keeper, kind):
    links = keeper("en.train")
    scores = train_ranker(links, "en", QaSettings(ranker=kind), None)[0].scores(
        ["any legends " * 800]
    )
    assert np.isfinite(scores).all()
    assert links.responses[scores.argmax()].id == "ghost"


def test_clm_can_choose_a_response_that_has_no_question():
    texts = {
        "a": "the red lamp",
        "b": "the tall tower",
        "c": "the red lamp, the tall tower",
        "d": "no",
    }
    questions = Question("lamp", ("a",)), Question("tower", ("b",)), Question("cat", ("d",))
    links = Links(questions, tuple(Response(*item) for item in texts.items()))
    ranker = train_ranker(links, "en", QaSettings(ranker=RankerKind.CLM), None)[0]
    assert ranker.scores(["lamp tower"]).argmax() == 2


def test_the_paper_preset_fixes_lambda_at_a_tenth():
    assert QaSettings.paper().smoothing == Smoothing(0.1, 0.1)
