"""BLEU and chrF, through sacrebleu."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import msgspec

from slu_port.core.errors import CorpusError
from slu_port.core.languages import base_language
from slu_port.lang.words import UNSPACED_LANGUAGES

if TYPE_CHECKING:
    from sacrebleu import CHRF

_CHINESE = ("zh", "yue")  # sacrebleu has a tokenizer for these


class TranslationScores(msgspec.Struct, frozen=True):
    """Corpus scores from 0 to 100, and sacrebleu's signatures of both."""

    bleu: float
    chrf: float
    signature: str


def bleu_chrf(
    hypotheses: Sequence[str | None],
    references: Sequence[str],
    language: str,
    *,
    lowercase: bool = False,
) -> TranslationScores:
    """Score translations into `language`. A missing one counts as empty."""
    from sacrebleu import BLEU, CHRF

    if len(hypotheses) != len(references) or not references:
        raise CorpusError(
            f"{len(hypotheses):,} translations for {len(references):,} references; "
            "give at least one reference, and one translation for each"
        )
    # sacrebleu's own choice splits unspaced languages on spaces, or needs MeCab.
    base = base_language(language)
    tokenizer = "zh" if base in _CHINESE else "char" if base in UNSPACED_LANGUAGES else "13a"
    # Without effective_order, a corpus of turns under four words would score 0.
    bleu = BLEU(lowercase=lowercase, force=True, tokenize=tokenizer, effective_order=True)
    chrf = CHRF(lowercase=lowercase)
    texts = [*map(_composed, hypotheses)], [[*map(_composed, references)]]
    return TranslationScores(
        bleu.corpus_score(*texts).score,
        chrf.corpus_score(*texts).score,
        f"BLEU {bleu.get_signature()} chrF {chrf.get_signature()}",
    )


def sentence_chrf(hypothesis: str, reference: str) -> float:
    """chrF of one sentence, from 0 to 100."""
    return _chrf().sentence_score(_composed(hypothesis), [_composed(reference)]).score


@cache
def _chrf() -> "CHRF":
    from sacrebleu import CHRF

    return CHRF()


def _composed(text: str | None) -> str:
    return unicodedata.normalize("NFC", text or "")
