import subprocess
import sys
import unicodedata

import pytest
from msgspec.structs import replace

from slu_port.core.errors import SettingsError
from slu_port.core.utterance import Utterance, checked
from slu_port.formats.markup import parse_markup, to_markup
from slu_port.models.model import Model
from slu_port.models.neural.settings import NeuralSettings
from slu_port.models.neural.tagger import NeuralTagger
from slu_port.models.settings import ModelSettings
from slu_port.models.training import train_model


def row(markup, intent=None):
    return replace(parse_markup(markup), intent=intent)


CITIES = ["oslo", "lyon", "new york", "rome"]
ROWS = [
    *(row(f"fly to [{city}](destination) please", "fly") for city in CITIES),
    *(row(f"book a room in [{city}](city)", "book") for city in CITIES),
    *(row("订[后天](date)的房间", "reserve") for _ in range(2)),
    row("[two](nights) nights"),
]
SOURCE = [row("for [three](guests)", "count")] * 2


@pytest.fixture(scope="module")
def model(tiny_encoder):
    settings = ModelSettings("neural", neural=NeuralSettings(tiny_encoder, epochs=80))
    return train_model(ROWS, "en", settings, source=SOURCE)


def barely_trained(rows, encoder, seed=0, epochs=3, **settings):
    return NeuralTagger.train(rows, NeuralSettings(encoder, epochs, **settings), seed=seed)


@pytest.mark.parametrize(
    "wanted",
    [ROWS[2], ROWS[6], ROWS[8], SOURCE[0]],
    ids=["several words", "label by intent", "inside one piece", "source alone"],
)
def test_intents_and_spans_are_learned(model, wanted):
    [parsed] = model.parse([wanted.text])
    assert (parsed.intent, to_markup(parsed)) == (wanted.intent, to_markup(wanted))
    assert all(0.5 < span.confidence <= 1 for span in parsed.spans)


def test_a_row_without_an_intent_still_teaches_its_concepts(model):
    assert to_markup(model.parse(["two nights"])[0]) == "[two](nights) nights"


def test_a_prediction_does_not_depend_on_the_rest_of_the_batch(model):
    rows = [*ROWS, *(Utterance(text=text) for text in ("zzzz", "fly to rome rome", "?", "zzzz"))]
    assert model.tagger.tag(rows) == [model.tagger.tag([one])[0] for one in rows]


@pytest.mark.parametrize("text", ["", " ", "habitación [2]", "சென்னைக்கு", "</s>", "x" * 3000])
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


def test_a_saved_model_parses_the_same_without_pytorch(model, tmp_path):
    model.save(tmp_path / "model")
    script = (
        "import sys; sys.modules.update(torch=None, transformers=None, onnx=None);"
        "from slu_port.models.model import Model;"
        "print(Model.load(sys.argv[1]).parse(['fly to lyon'])[0].to_json())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model"], text=True)
    assert printed.strip() == model.parse(["fly to lyon"])[0].to_json()
    assert Model.load(tmp_path / "model").settings == model.settings


def test_the_seed_fixes_the_model(tiny_encoder):
    first, again, other = (barely_trained(ROWS, tiny_encoder, seed).tag(ROWS) for seed in (1, 1, 2))
    assert first == again != other


def test_a_corpus_without_intents_gives_none(tiny_encoder):
    rows = [row("to [oslo](city)"), row("x" * 600), row("to " * 300 + "[rome](city)")]
    [parsed] = barely_trained(rows, tiny_encoder).tag(rows[:1])
    assert (parsed.intent, parsed.intent_confidence) == (None, None)


def test_a_corpus_without_concepts_gives_intents(tiny_encoder):
    rows = [row("fly", "fly"), row("book", "book")]
    blanks = [row("", "book")] * 20
    parsed = barely_trained(rows + blanks, tiny_encoder, epochs=20).tag(rows)
    assert [(one.intent, one.spans) for one in parsed] == [("fly", ()), ("book", ())]


def test_training_that_diverges_is_not_saved_as_a_model(tiny_encoder):
    with pytest.raises(SettingsError, match="lower neural learning_rate"):
        barely_trained(ROWS, tiny_encoder, learning_rate=1e30)


def test_a_folder_without_an_encoder_is_named(tmp_path):
    with pytest.raises(SettingsError, match=f"{tmp_path.name}: cannot open this encoder"):
        barely_trained(ROWS, str(tmp_path))


@pytest.mark.parametrize("wrong", [{"epochs": 0}, {"learning_rate": -1}, {"frozen_share": 1}])
def test_impossible_settings_are_refused(wrong):
    with pytest.raises(SettingsError, match=next(iter(wrong))):
        NeuralSettings(**wrong)
