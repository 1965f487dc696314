import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slu_port.core.errors import CorpusError
from slu_port.ngram import backoff
from slu_port.ngram.backoff import read_arpa, write_arpa
from slu_port.ngram.language_model import measure_perplexity

# As older toolkits write it: a preamble, capitals, spaces, no <unk>, and a trigram's suffix pruned.
FOREIGN = """Made by another toolkit

\\data\\
ngram 1=4
ngram 2=2
ngram 3=1

\\1-grams:
-99 <s> -0.3
-0.5 </s>
-0.5 TWO -0.2
-0.5 NIGHTS

\\2-grams:
-0.1 <s> TWO -0.1
-0.2 NIGHTS </s>

\\3-grams:
-0.05 <s> TWO NIGHTS

\\end\\
"""


@pytest.fixture
def read(tmp_path):
    def run(content):
        (tmp_path / "g.arpa").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_arpa(tmp_path / "g.arpa")

    return run


def test_a_written_model_reads_back_the_same(build, hotel, tmp_path):
    path = build({"text": hotel["train"][:100]}, 4)
    write_arpa(read_arpa(path), tmp_path / "again")
    assert (tmp_path / "again").read_text("utf-8") == path.read_text("utf-8")


@pytest.mark.parametrize(
    "content",
    [
        FOREIGN.encode(),
        FOREIGN.replace("\n", "\r\n").encode("utf-16"),
        gzip.compress(FOREIGN.encode(), mtime=0),
    ],
    ids=["plain", "windows", "gzip"],
)
def test_another_toolkits_model_keeps_its_probabilities(read, tmp_path, content):
    pytest.importorskip("kenlm")
    write_arpa(read(content), tmp_path / "ours")
    found = measure_perplexity(tmp_path / "ours", ["two nights", "two two nights"])
    scores = [0.1, 0.05, 0.2, 0.1, 0.1 + 0.2 + 0.5, 0.2 + 0.5, 0.2]
    assert found.value == pytest.approx(10 ** (sum(scores) / len(scores)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("two nights\n", "not an ARPA model"),
        (FOREIGN[:-30], "cut short"),
        (FOREIGN.replace("2=2", "2=3"), "2-grams: 3 announced but 2 found"),
        (FOREIGN.replace("-0.2 NIGHTS", "nan NIGHTS"), "cannot read 'nan nights </s>'"),
        (FOREIGN.replace("TWO NIGHTS", "TWO"), "3-grams: cannot read"),
        (gzip.compress(FOREIGN.encode(), mtime=0)[:40], "damaged"),
        (b"mmap lm http://kheafield.com/code\n\0\0\0\0", "binary model"),
    ],
    ids=range(7),
)
def test_a_wrong_file_is_named_with_its_fault(read, content, message):
    with pytest.raises(CorpusError, match=rf"g\.arpa: .*{message}"):
        read(content)


def test_a_small_file_that_unpacks_to_too_much_is_refused(read, monkeypatch):
    monkeypatch.setattr(backoff, "MAX_ARPA_BYTES", 10**6)
    with pytest.raises(CorpusError, match="over 1 MB"):
        read(gzip.compress(b"a" * 10**7))


@given(st.integers(0, len(FOREIGN)), st.sampled_from(["", " ", "\n", "9", "e9", "-", "\\", "x y"]))
def test_an_altered_file_is_refused_or_gives_a_usable_model(build, tmp_path, place, text):
    (tmp_path / "g.arpa").write_text(FOREIGN[:place] + text + FOREIGN[place + 1 :])
    try:
        written = build({"text": ["two days"]}, general_arpa=tmp_path / "g.arpa").read_text()
    except CorpusError as error:
        assert "g.arpa" in str(error)
    else:
        assert "nan" not in written and "inf" not in written
