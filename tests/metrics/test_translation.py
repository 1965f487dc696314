import unicodedata

import pytest

from slu_port.core.errors import CorpusError
from slu_port.metrics.translation import bleu_chrf, sentence_chrf


def test_ordinary_text_gets_sacrebleus_default_scores():
    import sacrebleu

    hypotheses = ["quiero una habitación doble en Málaga", None, "Dos noches, por favor"]
    references = ["quiero una habitación en Málaga", "hasta luego", "dos noches, por favor"]
    texts = [text or "" for text in hypotheses], [references]
    ours = bleu_chrf(hypotheses, references, "es-ES")
    assert ours.bleu == sacrebleu.corpus_bleu(*texts).score
    assert ours.chrf == sacrebleu.corpus_chrf(*texts).score
    assert bleu_chrf(hypotheses, references, "es", lowercase=True).bleu > ours.bleu


def test_a_corpus_of_short_turns_can_be_perfect():
    assert bleu_chrf(["dos noches"], ["dos noches"], "es").bleu == pytest.approx(100)


@pytest.mark.parametrize(
    ("language", "hypothesis", "reference"),
    [
        ("ja-JP", "あしたの天気をおしえて", "きょうの天気をおしえて"),
        ("zh-CN", "订明天的房间", "订后天的房间"),
    ],
)
def test_scripts_without_spaces_get_partial_credit(language, hypothesis, reference):
    assert 30 < bleu_chrf([hypothesis], [reference], language).bleu < 100


def test_unicode_forms_score_alike():
    text = "habitación en Málaga"
    decomposed = unicodedata.normalize("NFD", text)
    assert bleu_chrf([decomposed], [text], "es").chrf == sentence_chrf(decomposed, text) == 100


def test_unequal_counts_are_refused():
    with pytest.raises(CorpusError, match="1 translations for 2 references"):
        bleu_chrf(["a"], ["a", "b"], "es")
