import subprocess
import sys
import unicodedata
from itertools import product

import numpy as np
import pytest

from slu_port.core.cache import STATES
from slu_port.core.errors import SettingsError
from slu_port.core.rows import Group, Row, group_rows, make_given_rows, make_source_rows
from slu_port.core.utterance import Utterance, checked
from slu_port.formats.markup import to_markup
from slu_port.lang.tokens import Spelling, tokenize
from slu_port.models.examples import TrainingData
from slu_port.models.learner import make_learner
from slu_port.models.model import Model
from slu_port.models.neural import NeuralSettings, learner
from slu_port.models.neural.encoder import DEFAULT_ENCODER
from slu_port.models.neural.learner import NeuralLearner
from slu_port.models.neural.tags import Decoding, TagSet
from slu_port.models.training import SubsetModels, train_model
from tests.models.toy import row

CITIES = ["oslo", "lyon", "new york", "rome"]
ROWS = [
    *(row(f"fly to [{city}](destination) please", "fly") for city in CITIES),
    *(row(f"book a room in [{city}](city)", "book") for city in CITIES),
    *(row("订[あす](date)房间", "reserve") for _ in range(2)),
    row("[two](nights) nights"),
]
SOURCE = row("for [three](guests)", "count")
QUICK = NeuralSettings(epochs=300, learning_rate=0.03)


@pytest.fixture(scope="module")
def model():
    data = [*make_given_rows(ROWS, "en"), *make_source_rows([SOURCE], "es")]
    return train_model(TrainingData(data, "en"), NeuralLearner("neural", QUICK)).model


def barely_trained(rows, seed=0, epochs=3, learning_rate=0.03):
    learner = NeuralLearner(
        "neural", NeuralSettings(epochs=epochs, learning_rate=learning_rate), seed
    )
    return learner.fit_tagger(group_rows(make_given_rows(rows, "en")), Spelling.of("en"))


@pytest.mark.parametrize(
    "wanted",
    [ROWS[2], ROWS[6], ROWS[8], SOURCE],
    ids=["several words", "label by intent", "two tokens in one piece", "source alone"],
)
def test_intents_and_spans_are_learned(model, wanted):
    [parsed] = model.parse([wanted.text])
    assert (parsed.intent, to_markup(parsed)) == (wanted.intent, to_markup(wanted))
    assert all(0.5 < span.confidence <= 1 for span in parsed.spans)


def test_a_row_without_an_intent_still_teaches_its_concepts(model):
    assert to_markup(model.parse(["two nights"])[0]) == "[two](nights) nights"


def test_a_prediction_does_not_depend_on_the_rest_of_the_batch(model):
    rows = [*ROWS, *(Utterance(text=text) for text in ("zzzz", "fly to rome rome", "?", "zzzz"))]
    assert model.parse(rows) == [model.parse([one])[0] for one in rows]


def test_what_users_say_is_not_kept(model):
    model.parse(["fly to oslo", "book a room"])
    assert not STATES.path.exists()


@pytest.mark.parametrize("text", ["", " ", "habitación [2]", "சென்னைக்கு", "[SEP]", "x" * 3000])
def test_any_text_gets_a_result(model, text):
    [parsed] = model.tagger.tag([Utterance(id=7, text=text)])
    assert (parsed.id, parsed.text) == (7, text)
    assert 0 < checked(parsed, "here").intent_confidence <= 1


def test_concepts_are_found_past_the_encoders_length(model):
    [parsed] = model.parse(["fly to oslo please " * 200])
    assert parsed.spans[-1].start > 3000


def test_case_and_unicode_form_do_not_change_the_parse(model):
    texts = ["é fly to oslo please", unicodedata.normalize("NFD", "É Fly to OSLO please")]
    plain, other = model.tagger.tag([Utterance(text=text) for text in texts])
    assert plain.intent_confidence == other.intent_confidence
    assert "OSLO" in [other.surface(span) for span in other.spans]


def test_a_saved_model_parses_the_same_without_pytorch_or_its_encoders_folder(model, tmp_path):
    model.save(tmp_path / "model")
    script = (
        "import sys;"
        "sys.modules.update(torch=None, transformers=None, onnx=None, huggingface_hub=None);"
        "from slu_port.models.neural import encoder; encoder.open_encoder = None;"
        "from slu_port.models.model import Model;"
        "print(Model.load(sys.argv[1]).parse(['fly to lyon'])[0].to_json())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model"], text=True)
    assert printed.strip() == model.parse(["fly to lyon"])[0].to_json()
    assert Model.load(tmp_path / "model").settings == model.settings


def test_the_seed_fixes_the_model():
    first, again, other = (barely_trained(ROWS, seed).tag(ROWS) for seed in (1, 1, 2))
    assert first == again != other


def test_a_corpus_without_intents_gives_none():
    rows = [row("to [oslo](city)"), row("x" * 600), row("to " * 300 + "[rome](city)")]
    [parsed] = barely_trained(rows, epochs=1).tag(rows[:1])
    assert (parsed.intent, parsed.intent_confidence) == (None, None)


def test_a_corpus_without_concepts_gives_intents():
    rows = [row("fly", "fly"), row("book", "book")]
    parsed = barely_trained(rows + [row("", "book")] * 20, epochs=20).tag(rows)
    assert [(one.intent, one.spans) for one in parsed] == [("fly", ()), ("book", ())]


def test_each_subset_learns_from_its_own_translators():
    def translate(city):
        source = row(f"fly to [{city}](city)", "fly")
        yield from make_source_rows([source], "en")
        for name, words in {"good": "vuela a [{}](city)", "bad": "[vuela](city) a {}"}.items():
            yield Row(row(words.format(city), "fly"), "es", source=source, translator=name)

    data = TrainingData([each for city in CITIES for each in translate(city)], "es")
    subsets = SubsetModels(data, NeuralLearner("neural", QUICK))
    good, bad = (subsets((name,)).parse(["vuela a oslo"])[0] for name in ("good", "bad"))
    assert (to_markup(good), to_markup(bad)) == ("vuela a [oslo](city)", "[vuela](city) a oslo")
    assert to_markup(subsets(()).parse(["fly to rome"])[0]) == "fly to [rome](city)"


def test_the_most_trusted_texts_are_read_and_fewer_of_a_large_corpus(monkeypatch):
    targets = tuple(Row(row(f"text {n}"), "es", trust=n / 10, translator=str(n)) for n in range(9))
    data = [Group(row(city), targets) for city in CITIES]
    monkeypatch.setattr(learner, "_TEXTS_READ", 8)
    assert [each.rows for each in learner.keep_most_trusted(data)] == [targets[-2:]] * 4


def test_a_spans_confidence_is_its_share_of_all_tag_sequences():
    labels, chooser = TagSet((None,), ("a", "b")), np.random.default_rng(0)
    emissions = 2 * chooser.normal(size=(4, 5))
    moves = np.exp(chooser.normal(size=(5, 5))) * labels.list_allowed_transitions()
    weights = {
        tags: np.exp(emissions[range(4), tags].sum()) * moves[(0, *tags[:-1]), tags].prod()
        for tags in product(range(5), repeat=4)
    }
    [parsed] = labels.with_spans(
        [row("w x y z")], [tokenize("w x y z")], emissions, moves, Decoding(0.2)
    )
    assert parsed.spans
    for span in parsed.spans:
        first, stop, begin = span.start // 2, span.end // 2 + 1, 2 * "ab".index(span.label) + 1
        wanted = (begin, *[begin + 1] * (stop - first - 1))
        own = [t for t in weights if t[first:stop] == wanted and t[stop:][:1] != (begin + 1,)]
        assert span.confidence == pytest.approx(sum(map(weights.get, own)) / sum(weights.values()))


def test_a_particle_ends_no_concept():
    labels, emissions = TagSet((None,), ("date",)), 20.0 * np.eye(3)[[1, 2, 2, 0]]
    moves, text = labels.list_allowed_transitions() * 1.0, "今日の雨"
    [parsed] = labels.with_spans(
        [row(text)], [tokenize(text)], emissions, moves, Decoding(0.2, particles={"の"})
    )
    assert to_markup(parsed) == "[今日](date)の雨"


def test_training_that_diverges_is_not_saved_as_a_model():
    with pytest.raises(SettingsError, match="lower neural learning_rate"):
        barely_trained(ROWS, learning_rate=1e30)


def test_what_is_missing_for_training_is_named(monkeypatch):
    assert make_learner("neural").why_unavailable("es") is None
    assert "qu" in NeuralLearner("neural", NeuralSettings(DEFAULT_ENCODER)).why_unavailable(
        "es", "qu"
    )
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "add the neural extra" in make_learner("neural").why_unavailable("es")


@pytest.mark.parametrize("wrong", [{"epochs": 0}, {"learning_rate": -1}])
def test_impossible_settings_are_refused(wrong):
    with pytest.raises(SettingsError, match=next(iter(wrong))):
        NeuralSettings(**wrong)
