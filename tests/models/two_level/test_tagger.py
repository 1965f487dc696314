import math
import random
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from slu_port.core.errors import CorpusError, MissingDependencyError, SettingsError
from slu_port.core.rows import group_rows, make_given_rows
from slu_port.core.utterance import Span, Utterance
from slu_port.formats.markup import parse_markup
from slu_port.lang.tokens import Spelling
from slu_port.metrics.scoring import concept_accuracy
from slu_port.models.two_level import TwoLevelSettings
from slu_port.models.two_level import tagger as tagger_module
from slu_port.models.two_level.automata import TwoLevelDesign
from slu_port.models.two_level.learner import IndexedRows, TwoLevelLearner
from slu_port.models.two_level.tagger import TwoLevelTagger
from slu_port.reading import read_corpus
from tests.models.toy import translated
from tests.models.two_level.brute_force import BruteForce

pytest.importorskip("pynini")

HOTEL = Path(__file__).parents[3] / "corpora" / "hotel"
DEFAULT, PAPER = TwoLevelSettings(), TwoLevelLearner.paper_settings
SPANISH = Spelling.of("es")
PRESETS = pytest.mark.parametrize("settings", [DEFAULT, PAPER], ids=["default", "paper"])


def rows_of(intent, *lines):
    return [replace(parse_markup(line), intent=intent) for line in lines]


ROWS = [
    *rows_of("book", "en [san luis](city) [dos noches](stay)", "[una noche](stay) en [lima](city)"),
    *rows_of(
        "book", "para [dos noches](stay) por favor", "[lima](city)", "[dos](stay) en [luis](city)"
    ),
    *rows_of("ask", "hay sitio en [san luis](city) por favor", "hay una cuna", "para [lima](city)"),
]


def train_on(rows, settings):
    return TwoLevelLearner("two-level", settings).fit_tagger(
        group_rows(make_given_rows(rows, "es")), SPANISH
    )


def spans_of(row):
    return tuple((span.start, span.end, span.label) for span in row.spans)


def sentences(count, seed):
    chance = random.Random(seed)
    words = ["en", "san", "luis", "dos", "noches", "lima", "para", "por", "favor", "hay", "zzz"]
    return [
        Utterance(
            text=" ".join(chance.choices(words, k=chance.randint(0, 5))),
            intent=chance.choice([None, "book", "ask"]),
        )
        for _ in range(count)
    ]


def exact(settings, **changes):
    return replace(settings, word_classes=False, beam=math.inf, **changes)


@pytest.fixture(scope="module")
def hotel():
    return [list(read_corpus(HOTEL / f"fr.{name}.jsonl")) for name in ("train", "dev")]


@PRESETS
@pytest.mark.parametrize(("concept_order", "word_order"), [(4, 3), (1, 1), (2, 4), (3, 2)])
def test_the_best_path_is_the_best_of_all_segmentations(settings, concept_order, word_order):
    settings = exact(settings, concept_order=concept_order, word_order=word_order)
    inputs, brute_force = sentences(12, seed=word_order), BruteForce(ROWS, settings)
    for row in train_on(ROWS, settings).tag(inputs):
        costs = brute_force.costs(row)
        assert costs[spans_of(row)] == pytest.approx(min(costs.values()), abs=1e-4)


@PRESETS
def test_any_text_gets_a_result_with_its_id_and_text_unchanged(settings):
    texts = ["habitación [2]", "", "  ", "zzz yyy", "<s> </s>", "para lima " * 600, "订后天的房间"]
    inputs = [Utterance(id=n, text=text, intent="new") for n, text in enumerate(texts)]
    found = train_on(ROWS, settings).tag(inputs)
    assert [row.with_spans(()) for row in found] == inputs
    assert found[5].spans[-1].end == 5999
    assert all(0 < span.confidence <= 1 for row in found for span in row.spans)


def test_the_words_before_an_unknown_value_tell_its_concept():
    rows = rows_of(None, *(f"{cue} [{cue}{n}]({cue})" for cue in ("from", "to") for n in range(5)))
    found = train_on(rows, DEFAULT).tag([Utterance(text=t) for t in ("to x", "from x")])
    assert list(map(spans_of, found)) == [((3, 4, "to"),), ((5, 6, "from"),)]


def test_the_intent_tells_concepts_with_the_same_words_apart():
    rows = rows_of("play", "[paris](song)") + rows_of("fly", "[paris](city)")
    found = train_on(rows, DEFAULT).tag([row.with_spans(()) for row in rows])
    assert list(map(spans_of, found)) == list(map(spans_of, rows))


@pytest.mark.parametrize("label", ["<s>", "<unk>", "+localisation-ville", "a b"])
def test_labels_are_opaque_and_every_word_may_have_one(label):
    row = Utterance(text="lima", spans=(Span(0, 4, label),))
    assert spans_of(train_on([row], DEFAULT).tag([row])[0]) == spans_of(row)


def test_the_default_beats_the_papers_model_and_its_beam_costs_little(hotel):
    train, dev = hotel
    paper, default, wide = (
        concept_accuracy(dev, train_on(train, settings).tag(dev))
        for settings in (PAPER, DEFAULT, replace(DEFAULT, beam=9))
    )
    assert default > paper > 50
    assert default > wide - 1.5


@PRESETS
def test_a_subset_from_shared_counts_is_the_model_of_its_rows(hotel, settings):
    train, dev = hotel
    parts = {"one": train[:12], "two": train[:200], "three": train[200:]}
    indexed = IndexedRows.of(group_rows(translated(parts)), settings, SPANISH)
    for names in [("one",), ("one", "two")]:
        rows = [row for name in names for row in parts[name]]
        expected = train_on(rows, settings).tag(dev)
        shared = TwoLevelTagger(indexed.count(names), settings, TwoLevelDesign(SPANISH))
        assert list(map(spans_of, shared.tag(dev))) == list(map(spans_of, expected))


def test_neither_saving_nor_batching_changes_a_result(monkeypatch):
    tagger, inputs = train_on(ROWS, DEFAULT), sentences(30, seed=0)
    expected = tagger.tag(inputs)
    monkeypatch.setattr(tagger_module, "_STATES_PER_BATCH", 1)
    assert TwoLevelTagger.load(tagger.files()).tag(inputs) == expected


def test_impossible_settings_and_empty_data_are_refused():
    with pytest.raises(SettingsError, match="word_order is out of range"):
        TwoLevelSettings(word_order=0)
    with pytest.raises(CorpusError, match="no words"):
        train_on([Utterance(text=" ")], DEFAULT)


def test_a_missing_pynini_names_its_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "pynini", None)
    with pytest.raises(MissingDependencyError, match="conda-forge"):
        train_on(ROWS, DEFAULT)
