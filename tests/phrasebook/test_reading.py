from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slu_port.core.errors import CorpusError, MissingDependencyError, SettingsError
from slu_port.core.extras import installed
from slu_port.lang.tokens import Spelling
from slu_port.phrasebook import building
from slu_port.phrasebook.building import (
    build_phrasebook,
    read_examples,
    read_lexicon,
    read_thesaurus,
)
from slu_port.phrasebook.parsing import NO_HEAD, ConlluParses, open_parser
from slu_port.phrasebook.phrases import WordKind, find_keywords

UNIVERSAL = """# sent_id = 1
# text = Ann Lee doesn't want orange juice.
1 Ann Ann PROPN _ _ 5 nsubj _ _
2 Lee Lee PROPN _ _ 1 flat:name _ _
3-4 doesn't _ _ _ _ _ _ _ _
3 does do AUX _ Tense=Pres 5 aux _ _
4 n't not PART _ Polarity=Neg 5 advmod _ _
5 want want VERB _ _ 0 root _ _
5.1 want want VERB _ _ _ _ _ _
6 orange orange NOUN _ _ 7 compound _ _
7 juice juice NOUN _ _ 5 obj _ _
8 . . PUNCT _ _ 5 punct _ _"""


def written(tmp_path, text):
    lines = (line if line[:1] == "#" else line.replace(" ", "\t") for line in text.split("\n"))
    (path := tmp_path / "parses.conllu").write_text("\n".join(lines), "utf-8")
    return path


def test_universal_dependencies_give_keywords_with_their_heads(tmp_path):
    (words,) = ConlluParses(written(tmp_path, UNIVERSAL))(["ann lee  doesn’t want orange juice ."])
    assert [(k.form, k.kind, k.head) for k in find_keywords(words, Spelling.of("en"))] == [
        ("ann lee", WordKind.NAME, 2),
        ("not", WordKind.NEGATION, 2),
        ("want", WordKind.PREDICATE, NO_HEAD),
        ("orange juice", WordKind.NOUN, 2),
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 a a X", "a DEPREL"),
        ("one a a X _ _ 0 root _ _", "ten columns"),
        ("2 a a X _ _ 0 root _ _", "word 1 has the id"),
        ("1 a a X _ _ 9 root _ _", "HEAD from 0 to 1"),
        ("1 a a _ _ _ 0 root _ _", "UPOS"),
    ],
)
def test_a_faulty_line_is_named(tmp_path, line, message):
    with pytest.raises(CorpusError, match=f"conllu: sentence 1: .*{message}"):
        ConlluParses(written(tmp_path, f"# text = a\n{line}\n"))


def test_a_text_without_a_parse_is_named(tmp_path):
    with pytest.raises(CorpusError, match="no parse of 'Hello'"):
        ConlluParses(written(tmp_path, UNIVERSAL))(["Hello"])


@given(
    st.lists(st.tuples(st.sampled_from(["NOUN", "DET", "PROPN"]), st.integers(0, 4)), max_size=4)
)
def test_any_heads_even_cyclic_ones_are_read_or_refused(tmp_path, rows):
    lines = (f"{n} w w {pos} _ _ {head} compound _ _" for n, (pos, head) in enumerate(rows, 1))
    try:
        parses = ConlluParses(written(tmp_path, "\n".join(lines)))
    except CorpusError:
        assert max(head for _, head in rows) > len(rows)
        return
    for words in parses(parses.texts):
        assert all(k.head != at for at, k in enumerate(find_keywords(words, Spelling.of("en"))))


def test_a_thesaurus_table_may_list_a_word_twice(tmp_path):
    (path := tmp_path / "t.csv").write_text("Word;Class\nCoffee;Drink\n\ncoffee;colour\n")
    assert read_thesaurus(path, "fr") == {"coffee": ("drink", "colour")}


def test_half_a_lexicon_entry_is_refused(tmp_path):
    (path := tmp_path / "l.tsv").write_text("source\ttranslation\ntea\t\n")
    with pytest.raises(CorpusError, match="'tea' stands alone"):
        read_lexicon(path)


def test_a_missing_thesaurus_gets_the_command_that_installs_it(tmp_path, monkeypatch):
    monkeypatch.setattr(building, "DEBIAN_WORDNET", tmp_path)
    with pytest.raises(MissingDependencyError, match="apt-get install wordnet-base"):
        read_thesaurus(None, "en")
    with pytest.raises(SettingsError, match="--thesaurus"):
        read_thesaurus(None, "es")


def test_a_missing_model_gets_the_command_that_installs_it():
    with pytest.raises(MissingDependencyError, match="python -m spacy download sl_core_news_sm"):
        open_parser(None, "sl")


@pytest.fixture(scope="module")
def english():
    return read_thesaurus(None, "en")


def test_wordnet_keeps_drinks_dishes_and_sizes_apart(english):
    assert english["coffee"][0] == english["beer"][0] != english["pizza"][0] == english["soup"][0]
    assert english["cold"][0] == english["hot"][0]
    assert set(english["huge"]) & set(english["tiny"])


@pytest.mark.skipif(not installed("en_core_web_sm"), reason="needs spaCy's English model")
def test_the_bundled_phrasebook_generalises_with_spacy_and_wordnet(english):
    parser, corpus = open_parser(None, "en"), Path(__file__).parents[2] / "corpora/restaurant/en-es"
    pairs, glossary = read_examples(f"{corpus}.train.tsv"), read_lexicon(f"{corpus}.lexicon.tsv")
    book = build_phrasebook(pairs, "en", "es", parser, english, glossary=glossary)
    expected = {
        "I'd like a cold cider.": "Quisiera una sidra fría.",
        "The lemonade is cold.": "La limonada está fría.",
        "I would like a decaf coffee.": None,
        "My name is Brandy.": "Me llamo Brandy.",
        "I have a reservation for Tuesday.": "Tengo una reserva para el martes.",
        "I have a reservation at 9:15.": "Tengo una reserva a las 9:15.",
        "I have a reservation at 1:30.": None,
        "I have a reservation for Anna.": None,
        "The reservation is for Christmas.": None,
        "Do you have a table for 8:30?": None,
        "No?": None,
        "Sorry, the soup is cold.": None,
        "The beers are warm.": None,
        "I would like a bicycle.": None,
    }
    assert {r.text: r.translation for r in book.translate(list(expected), parser)} == expected
    (heard,) = book.for_speech().translate(["i would like a coffee giraffe"], parser)
    assert heard.translation == "Quisiera un café."
