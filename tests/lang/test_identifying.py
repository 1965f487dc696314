from pathlib import Path

import pytest

from slu_port.core.errors import CorpusError
from slu_port.lang.identifying import check_language
from slu_port.reading import read_corpus

HOTEL = Path(__file__).parents[2] / "corpora/hotel"
FRENCH, SPANISH = (
    [row.text for row in read_corpus(HOTEL / f"{name}.dev.jsonl")] for name in ("fr", "es")
)


@pytest.mark.parametrize("language", ["it", "es-MX", "ca"])
def test_a_corpus_in_another_language_is_refused(language):
    with pytest.raises(CorpusError, match=f"in fr, where {language} is needed"):
        check_language(FRENCH, language, "nlu.yml")


@pytest.mark.parametrize(
    ("texts", "language"),
    [(FRENCH, "fr-CA"), (FRENCH + SPANISH[:30], "es"), (FRENCH[:5], "it"), (FRENCH, "frp")],
    ids=["right", "mixed", "tiny", "unknown"],
)
def test_a_corpus_that_may_be_in_the_language_passes(texts, language):
    assert check_language(texts, language, "nlu.yml") is None
