import os
import shutil
import subprocess

import pytest

from slu_port.ngram.language_model import measure_perplexity, tokenize_lines
from tests.ngram.conftest import SPELLING
from tests.ngram.reference import ReferenceModels

kenlm = pytest.importorskip("kenlm")
LMPLZ = os.environ.get("LMPLZ") or shutil.which("lmplz")


@pytest.mark.parametrize("order", [2, 3, 5])
@pytest.mark.parametrize("size", [3, 600])
def test_kenlm_reads_the_textbook_probabilities(build, hotel, order, size):
    lines = hotel["train"][:size] + hotel["train"][:2]
    sentences = tokenize_lines(lines, SPELLING)
    n_words = len({word for sentence in sentences for word in sentence}) + 2
    reference = ReferenceModels({"": sentences}, order, n_words)
    model = kenlm.Model(str(build({"text": lines}, order, "union")))
    for words in tokenize_lines(hotel["dev"][:25], SPELLING):
        chances = [10**score for score, _, _ in model.full_scores(" ".join(words))]
        assert chances == pytest.approx(reference.chances("", words), rel=1e-4)


@pytest.mark.skipif(not LMPLZ, reason="lmplz is neither in $LMPLZ nor on the PATH")
def test_perplexity_is_within_half_a_percent_of_lmplz(build, hotel, tmp_path):
    text = "".join(" ".join(words) + "\n" for words in tokenize_lines(hotel["train"], SPELLING))
    theirs = tmp_path / "lmplz.arpa"
    command = [LMPLZ, "-o", "3", "-S", "50M", "-T", tmp_path, "--arpa", theirs]
    subprocess.run(command, input=text.encode(), capture_output=True, check=True)
    ours = measure_perplexity(build({"text": hotel["train"]}, method="union"), hotel["dev"])
    assert ours.value == pytest.approx(measure_perplexity(theirs, hotel["dev"]).value, rel=0.005)
