import pytest

from slu_port.models.intents import IntentClassifier
from slu_port.models.linear import average_classifiers, train_classifier

TEXTS = ["quiero reservar", "cancela la reserva", "qué precio tiene", "hasta luego"]
LABELS = ["book", "cancel", "price", "bye"]


def best(classifier, texts):
    return [classifier.labels[n] for n in classifier.classify(texts).probabilities.argmax(axis=1)]


@pytest.mark.parametrize("exclusive", [False, True])
def test_other_forms_of_a_word_find_its_label(exclusive):
    classifier = train_classifier(TEXTS, LABELS, exclusive=exclusive)
    reloaded = IntentClassifier.load(classifier.files())
    assert best(reloaded, ["cancelación", "precios"]) == LABELS[1:3]


def test_a_text_may_have_several_labels():
    classifier = train_classifier([*TEXTS, TEXTS[0]], [*LABELS, "price"], cost=10)
    [margins] = classifier.score([TEXTS[0]])
    accepted = [
        label for label, margin in zip(classifier.labels, margins, strict=True) if margin > 0
    ]
    assert accepted == ["book", "price"]


def test_the_mean_of_classifiers_has_all_their_labels():
    halves = [train_classifier(TEXTS[at : at + 2], LABELS[at : at + 2]) for at in (0, 2)]
    assert best(average_classifiers(halves), TEXTS) == LABELS
