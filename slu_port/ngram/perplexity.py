"""Perplexity. Unknown words are left out and counted, so it compares over one vocabulary only."""

import os
from collections.abc import Iterable
from typing import Any

import msgspec

from slu_port.core.errors import CorpusError, ModelError
from slu_port.core.extras import require
from slu_port.core.files import StrPath
from slu_port.ngram.pool import spoken_sentences


class Perplexity(msgspec.Struct, frozen=True):
    """`value` is over the known words and the sentence ends."""

    value: float
    words: int
    unknown_words: int


def open_arpa(arpa: StrPath) -> Any:
    """An ARPA file as a `kenlm.Model`, loaded in silence."""
    require("kenlm", purpose="Scoring text with an ARPA file")
    import kenlm

    config = kenlm.Config()
    config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    try:
        return kenlm.Model(os.fspath(arpa), config)
    except OSError:
        raise ModelError(f"{arpa}: kenlm cannot load this; name a whole ARPA file") from None


def measure_perplexity(arpa: StrPath, texts: Iterable[str]) -> Perplexity:
    """The perplexity of an ARPA file on texts, by kenlm."""
    model, sentences = open_arpa(arpa), spoken_sentences(texts)
    if not sentences:
        raise CorpusError("the text to measure perplexity on has no words; give it some sentences")
    scores = [score for words in sentences for score in model.full_scores(" ".join(words))]
    known = [log10 for log10, _, unknown in scores if not unknown]
    return Perplexity(
        10 ** (-sum(known) / len(known)), len(scores) - len(sentences), len(scores) - len(known)
    )
