import unicodedata
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from slu_port.core.corpus import Corpus, Resources
from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Utterance
from slu_port.formats.markup import parse_markup
from slu_port.formats.registry import keep_fields
from slu_port.formats.values import merge_lists
from slu_port.lang.tokens import tokenize
from slu_port.models.neural.encoder import open_encoder
from slu_port.reading import read_corpus
from slu_port.transfer import placing, projection
from slu_port.transfer.projection import check_order
from slu_port.transfer.settings import TransferSettings
from slu_port.transfer.translated_input import learn_back_lexicon, put_back
from tests.transfer.fakes import Ported, corpus_of, drop_reasons, shown

CITIES = {"Tokyo": "東京", "Osaka": "大阪", "Nara": "奈良", "Sapporo": "札幌"}
DAYS = {"tomorrow": "明日", "next week": "来週", "tonight": "今夜"}
FRAMES = {
    "weather in {city} {day}": "{day}の{city}の天気",
    "{day} I go to {city}": "{city}へ{day}いく",
}
JAPANESE = [
    (
        english.format(city=f"[{city}](city)", day=f"[{day}](date)"),
        japanese.format(city=f"[{CITIES[city]}](city)", day=f"[{DAYS[day]}](date)"),
    )
    for (english, japanese), city, day in product(FRAMES.items(), CITIES, DAYS)
]


def project(lines, translations, embeddings=False):
    settings = TransferSettings(embeddings=embeddings)
    return Ported(
        projection.project_rows(corpus_of(*lines, intent="ask"), translations, "und", settings)
    )


def test_spans_are_placed_in_another_order_and_a_script_without_spaces():
    sources, answers = zip(*JAPANESE, strict=True)
    ported = project(sources, [parse_markup(answer).text for answer in answers])
    assert shown(map(keep_fields, ported.rows)) == list(answers)
    assert [(row.id, row.intent) for row in ported.rows[:2]] == [("u0", "ask"), ("u1", "ask")]


@pytest.mark.parametrize(
    ("source", "answer"),
    [
        ("room [204](room) in [Málaga](city)", "in [Málaga](city) das Zimmer [204](room)"),
        ("[சென்னை](city)க்கு டிக்கெட்", "a ticket to [Chennai](city)"),
        ("wake me at [7 am](time)", "despiértame a las [7](time)"),
        ("to [Málaga](city)", unicodedata.normalize("NFD", "a [Málaga](city) ya")),
    ],
)
def test_a_single_sentence_is_placed_by_likeness(source, answer):
    assert shown(project([source], [parse_markup(answer).text]).rows) == [answer]


def test_a_span_with_no_word_left_for_it_takes_its_row_with_it():
    ported = project(["[Oslo](city) [tonight](date)"], ["Oslo"])
    assert ported.rows == ()
    assert ported.counts.by_reason["span not found"].dropped == 1
    assert ported.counts.by_label["date"].dropped == 1


def test_empty_and_overlong_translations_are_counted_drops():
    ported = project(["to [Oslo](city)", "to [Lyon](city)"], [" ", "Lyon " * 2000])
    assert drop_reasons(ported) == ["sentence not translated", "too long to align"]


def test_a_missing_translation_is_refused():
    with pytest.raises(CorpusError, match="2 utterances but 1 translations"):
        project(["a", "b"], ["a"])


HOTEL = Path(__file__).parents[2] / "corpora/hotel"


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda lines: [*lines[:40], *lines[41:], ""], "translation 4. on"),
        (lambda lines: [*lines[:20], "sí", *lines[20:60], *lines[61:]], "translation 2. on"),
        (sorted, "shifted|another order"),
    ],
    ids=["skipped", "split then skipped", "sorted"],
)
def test_translations_beside_the_wrong_utterances_are_refused(spoil, complaint):
    french, spanish = (read_corpus(HOTEL / f"{name}.dev.jsonl") for name in ("fr", "es"))
    lines = [row.text for row in spanish]
    check_order(french, lines)
    check_order(french, [*lines[:40], "", *lines[41:]])
    with pytest.raises(CorpusError, match=complaint):
        check_order(french, spoil(lines))


SLIPS = {
    "from the first": lambda lines: [*lines[1:], ""],
    "part-way": lambda lines: [*lines[:6], *lines[7:], ""],
    "for a stretch": lambda lines: [*lines[:3], *lines[4:8], "por favor", *lines[8:]],
}


@pytest.mark.parametrize("spoil", SLIPS.values(), ids=SLIPS)
def test_a_slip_in_ten_lines_is_refused_without_the_encoder(spoil):
    french, spanish = (read_corpus(HOTEL / f"{name}.dev.jsonl") for name in ("fr", "es"))
    for start in range(0, 100, 10):
        corpus, lines = Corpus(french.utterances[start : start + 10]), spanish.texts[start:][:10]
        check_order(corpus, lines)
        with pytest.raises(CorpusError, match=r"shifted.*file:TABLE"):
            check_order(corpus, spoil(lines))


class ByNumber:
    """Texts mean the same if they stand at one place in their lists."""

    def __init__(self, *lists):
        self.places = {text: at for texts in lists for at, text in enumerate(texts)}

    def sentences(self, texts):
        return np.eye(20)[[self.places.get(text, 19) for text in texts]]


@pytest.mark.parametrize("spoil", [*SLIPS.values(), lambda own: [own[1], own[0], *own[2:]]])
def test_the_encoder_finds_a_slip_that_neither_length_nor_spelling_shows(monkeypatch, spoil):
    texts, lines = [letter * 4 for letter in "abcdefghij"], [sign * 2 for sign in "αβγδεζηθικ"]
    monkeypatch.setattr(projection, "open_embedder", lambda: ByNumber(texts, lines))
    corpus, settings = corpus_of(*texts), TransferSettings()
    projection.project_rows(corpus, lines, "el", settings)
    with pytest.raises(CorpusError, match="shifted"):
        projection.project_rows(corpus, spoil(lines), "el", settings)


def test_an_encoder_that_understands_nothing_refuses_nothing():
    french, spanish = (read_corpus(HOTEL / f"{name}.dev.jsonl") for name in ("fr", "es"))
    check_order(french, spanish.texts, open_encoder())


class OneHotEmbedder:
    """A word and its translation share a vector, and nothing else does."""

    def words(self, texts):
        meanings = ["please bitte", "dog hund", "feed füttere", "today heute", "the den"]
        vectors = {w: np.eye(5)[n] for n, pair in enumerate(meanings) for w in pair.split()}
        tokenized = map(tokenize, texts)
        return [(tokens, np.array([vectors[t.word] for t in tokens])) for tokens in tokenized]


def test_embeddings_place_a_span_that_nothing_else_can(monkeypatch):
    monkeypatch.setattr(placing, "open_embedder", OneHotEmbedder)
    lines, texts = ["[today](date) please feed the dog"], ["bitte füttere heute den Hund"]
    answer = ["bitte füttere [heute](date) den Hund"]
    assert shown(project(lines, texts, embeddings=True).rows) == answer
    assert shown(project(lines, texts).rows) != answer


def test_a_parse_of_translated_input_is_put_back_on_the_input_alone_or_in_a_batch():
    sources, answers = (
        [parse_markup(line) for line in side] for side in zip(*JAPANESE, strict=True)
    )
    lexicon = learn_back_lexicon([row.text for row in sources], [row.text for row in answers])
    inputs = [Utterance(id=n, text=row.text) for n, row in enumerate(answers)]
    together = put_back(inputs, sources, lexicon)
    assert shown(together) == shown(answers)
    assert put_back(inputs[5:6], sources[5:6], lexicon) == together[5:6]


def test_putting_back_keeps_the_inputs_id_and_text_and_the_parsers_intent_and_value():
    parsed = corpus_of("fly to [Oslo](city:OSL)", "to [Oslo](city)", intent="travel")
    full, empty = put_back([Utterance(id=7, text=" A OSLO ya"), Utterance(text="")], parsed)
    assert (full.id, full.text, full.intent) == (7, " A OSLO ya", "travel")
    assert [(full.surface(span), span.value) for span in full.spans] == [("OSLO", "OSL")]
    assert (empty.text, empty.spans) == ("", ())


def test_value_lists_are_said_as_their_spans_now_are_or_left_out(caplog):
    sources, answers = zip(*JAPANESE, strict=True)
    resources = Resources(
        synonyms={"TYO": ("tokyo", "the capital")},
        lookups={"city": ("Osaka", "Kobe"), "song": ("Yesterday",), "dish": ("rice",)},
    )
    corpus, texts = (
        corpus_of(*sources, resources=resources),
        [parse_markup(a).text for a in answers],
    )

    def lists(**policy):
        settings = TransferSettings(embeddings=False, **policy)
        return projection.project_corpus(corpus, texts, "en", "ja", settings).resources

    assert merge_lists(lists().synonyms.items()) == {"TYO": ("東京",), "Osaka": ("大阪",)}
    assert lists().lookups == {"city": ("大阪",)}
    assert "'Kobe'" in caplog.text
    assert lists(keep=("song",)).lookups == {"city": ("大阪",), "song": ("Yesterday",)}
