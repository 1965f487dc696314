import pytest

from slu_port.core.errors import CorpusError
from slu_port.formats.markup import to_markup
from slu_port.reading import read_corpus


def marked(path, **options):
    return [to_markup(row) for row in read_corpus(path, **options)]


@pytest.mark.parametrize(
    "tags",
    [
        "O B-c I-c B-c",
        "O I-c I-c B-c",  # IOB1, and a stray I- as conlleval reads it
        "O B-c E-c S-c",
        "O B-c L-c U-c",
        "O I-c E-c I-c",
        "O c-B c-I c-B",
        "o b-c i-c b-c",
    ],
)
def test_every_tag_scheme_gives_the_same_spans(saved, tags):
    words = ["to", "New", "York", "Paris"]
    lines = [f"{word} {tag}" for word, tag in zip(words, tags.split(), strict=True)]
    assert marked(saved("a.conll", "\n".join(lines))) == ["to [New York](c) [Paris](c)"]


@pytest.mark.parametrize(
    "text",
    [
        "to\tO\nLyon\tB-city",
        "to   O\nLyon B-city\n\n\n",
        "to\tO\t\nLyon\tB-city\t\n",
        "-DOCSTART- -X- -X- O\n\nto IN B-PP O\nLyon NNP B-NP B-city\n",
        "# a comment\n# text: to Lyon\n1\tto\tgo\tO\n2\tLyon\tgo\tB-city\n",
        "to O IN\nLyon B-city NNP\n",
        "to O\nLyon city\n",
    ],
)
def test_the_usual_column_layouts_give_the_same_utterance(saved, text):
    assert marked(saved("a.conll", text)) == ["to [Lyon](city)"]


def test_a_hash_sign_can_be_a_word(saved):
    assert marked(saved("a.conll", "# O\n7 B-n\n\n#tag B-n\n")) == ["# [7](n)", "[#tag](n)"]


@pytest.mark.parametrize("null", ["null", "B-null"])
def test_labels_are_opaque_and_the_null_label_is_unlabelled(saved, null):
    path = saved("media.conll", f"à {null}\nPau B-+localisation-ville\noui B-+reponse\n")
    assert marked(path, null_label="null") == ["à [Pau](+localisation-ville) [oui](+reponse)"]


def test_a_word_without_a_tag_is_named_by_its_line(saved):
    with pytest.raises(CorpusError, match=r"a\.conll:4: .*give each word one tag"):
        read_corpus(saved("a.conll", "# id = 1\na O\nb O\nc\n"))


def test_a_tag_unlike_the_others_is_refused(saved):
    with pytest.raises(CorpusError, match="'city' is not a tag"):
        read_corpus(saved("a.conll", "a B-city\nb I-city\nc city\n"))


def test_three_words_with_two_tags_are_named_by_their_line(saved):
    saved("d/seq.out", "O\nO O\n")
    with pytest.raises(CorpusError, match=r"seq\.in:2: 3 words but 2 tags"):
        read_corpus(saved("d/seq.in", "a\na b c\n"))


def test_a_label_file_of_another_length_is_refused(saved, tmp_path):
    saved("d/seq.in", "a\nb\n"), saved("d/seq.out", "O\nO\n"), saved("d/label", "x\n")
    with pytest.raises(CorpusError, match=r"label: 1 lines, and seq\.in has 2"):
        read_corpus(tmp_path / "d")


def test_subfolders_are_partitions(saved, tmp_path):
    for name in ("train", "valid"):
        saved(f"d/{name}/seq.in", f"{name} \n\n"), saved(f"d/{name}/seq.out", "B-x \n")
    assert marked(tmp_path / "d", role="dev") == ["[valid](x)"]


NESTED = "1\tFC\tB-org\tO\n2\tPau\tI-org\tB-city\n3\twon\tO\tO\n"


def test_two_columns_of_tags_ask_which(saved):
    path = saved("a.conll", NESTED)
    with pytest.raises(CorpusError, match=r"columns 3 and 4 each hold tags.*--tag-column 3"):
        read_corpus(path)
    assert marked(path, tag_column="4") == ["FC [Pau](city) won"]


def test_germevals_layout_gives_the_outer_spans_and_counts_the_nested(saved, caplog):
    assert marked(saved("a.tsv", "#\ta paper [2020-01-01]\n" + NESTED)) == ["[FC Pau](org) won"]
    assert "left out (1)" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "to\tO\n \tO\nNew York\tB-city\n",
        "#\ta comment\nto\tO\n\xa0\tB-city\nNew\tI-city\nYork\tI-city\n",
        "1\tto\tO\n2\t \tO\n3\tNew York\tB-city\n",
        "to\tO\tO\nNew York\tB-city\tO\n",
        "1-2\tx"
        + "\t_" * 8
        + "\n1\tto"
        + "\t_" * 8
        + "\n2\tNew York"
        + "\t_" * 7
        + "\tNE=B-city\n",
    ],
)
def test_spaces_as_tokens_and_spare_columns_are_read(saved, text):
    assert marked(saved("a.conll", text)) == ["to [New York](city)"]


@pytest.mark.parametrize(
    "text",
    [
        "# label: go\nto O\nPau B-city\n",
        "# intent = go\n\nto O\n",
        "1\tto\tgo\tO\n2\tPau\tgo\tB-c\n",
    ],
)
def test_an_intent_is_read_from_a_comment_or_a_column(saved, text):
    assert read_corpus(saved("a.conll", text))[0].intent == "go"
