"""The hub and the neural models are stand-ins here. tests/translators/test_hf.py runs real ones."""

import time
from types import SimpleNamespace

import numpy as np
import pytest

from slu_port.core.errors import TranslatorError
from slu_port.core.rows import make_source_rows
from slu_port.core.utterance import Span, Utterance
from slu_port.models.neural import encoder
from slu_port.transfer import ensemble
from slu_port.transfer.ensemble import choose_ensemble, choose_examples_for
from slu_port.translators import hf, hf_models
from slu_port.translators.hf_models import list_default_models
from slu_port.translators.marks import from_text
from slu_port.translators.registry import list_translators, open_translator

OPUS, M2M = "Helsinki-NLP/opus-mt-en-es", "facebook/m2m100_418M"
ENGLISH = [
    "where is the nearest station",
    "i would like a room for tonight",
    "please cancel my order",
]
SPANISH = [
    "dónde está la estación más cercana",
    "quisiera una habitación para esta noche",
    "cancela mi pedido por favor",
]
GERMAN = [
    "wo ist der nächste bahnhof",
    "ich möchte ein zimmer für heute nacht",
    "bitte storniere meine bestellung",
]


@pytest.fixture
def hub(monkeypatch):
    """`serves` holds each model's answers to ENGLISH. Any other model is refused."""
    hub = SimpleNamespace(serves={}, asked=[], here=set())

    def fetch(self, model, source, target):
        hub.asked.append(model)
        if model not in hub.serves:
            raise TranslatorError("403 Forbidden")
        hub.here.add(model)
        self.name, self.version = f"hf:{model}", str(hub.serves[model])
        self.translate = lambda batch: [
            from_text(hub.serves[model][ENGLISH.index(s.text)]) for s in batch
        ]

    monkeypatch.delenv("SLU_PORT_NEURAL_TRANSLATOR")
    monkeypatch.setattr(hf.NeuralModel, "__init__", fetch)
    monkeypatch.setattr(hf_models, "find_downloaded", hub.here.__contains__)
    return hub


def names(specs=None, **options):
    return [
        each.name for each in choose_ensemble(specs, "en", "es", ENGLISH, **options).translators
    ]


@pytest.mark.parametrize(
    ("pair", "models"),
    [
        ("en de", ["opus-mt-en-de", "t5-base", "m2m100_418M", "t5-small"]),
        ("fr de", ["opus-mt-fr-de", "opus-mt-fr-en opus-mt-en-de", "m2m100_418M"]),
        ("th pt-BR", ["opus-mt-th-en opus-mt-tc-big-en-pt", "m2m100_418M"]),
        ("en zh-TW", ["opus-mt-en-zh"]),
        ("en hi", ["m2m100_418M"]),
        ("en ace", []),
    ],
)
def test_models_are_tried_by_merit_and_none_is_non_commercial(hub, pair, models):
    listed = list_default_models(*pair.split())
    assert [" ".join(name.split("/")[1] for name in each.names) for each in listed] == models


def test_the_default_is_one_fetched_model_and_apertiums_routes(hub):
    hub.serves = {OPUS: SPANISH, M2M: SPANISH}
    offered = [offer.spec for offer in list_translators("en", "es") if offer.default]
    assert not hub.asked
    assert names() == offered
    assert (offered[:2], len(offered), hub.asked) == ([f"hf:{OPUS}", "apertium:eng-spa"], 5, [OPUS])


def test_a_refusal_is_told_each_time_and_remembered_for_a_day(hub, caplog, monkeypatch):
    hub.serves = {M2M: SPANISH}
    assert names()[0] == names()[0] == f"hf:{M2M}"
    assert hub.asked.count(OPUS) == 1
    assert caplog.text.count(f"hf:{OPUS}, which cannot be downloaded (403 Forbidden)") == 2
    hub.serves[OPUS], tomorrow = SPANISH, time.time() + 25 * 3600
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert names()[0] == f"hf:{OPUS}"


def test_without_the_libraries_nothing_is_fetched_and_the_remedy_is_told(hub, caplog, monkeypatch):
    monkeypatch.setattr(ensemble, "installed", lambda *modules: False)
    assert (names()[0], hub.asked) == ("apertium:eng-spa", [])
    assert "add the hf extra" in caplog.text


@pytest.mark.parametrize(
    ("answers", "reason"),
    [
        (GERMAN, "are not in es"),
        (SPANISH[1:] + SPANISH[:1], "far in meaning"),
        (["", "", ""], "no translation"),
    ],
)
def test_a_model_that_fails_its_probe_gives_way(hub, caplog, monkeypatch, answers, reason):
    def embed(texts):
        return np.eye(3)[[(ENGLISH + SPANISH).index(text) % 3 for text in texts]]

    monkeypatch.setattr(encoder, "open_encoder", lambda name: SimpleNamespace(sentences=embed))
    hub.serves = {OPUS: answers, M2M: SPANISH}
    assert names(encoder="")[0] == f"hf:{M2M}"
    assert f"hf:{OPUS} is left out" in caplog.text
    assert reason in caplog.text
    with pytest.raises(TranslatorError, match="every translator was left out"):
        names([f"hf:{OPUS}"], encoder="")


def test_a_slow_translators_sample_has_every_kind_of_row_and_survives_an_edit(hub):
    hub.serves = {OPUS: SPANISH}
    common = [Utterance(text=f"play {n}", intent="play") for n in range(200)]
    rare = [
        Utterance(text="stop", intent="stop"),
        Utterance(text="play it", intent="play", spans=(Span(5, 7, "song"),)),
    ]
    rows, slow = make_source_rows([*common, *rare], "en"), open_translator(f"hf:{OPUS}", "en", "es")
    sample = choose_examples_for(slow, rows, 10)
    assert (len(sample), sample[-2:]) == (10, rows[-2:])
    assert len(set(sample) - set(choose_examples_for(slow, rows[1:], 10))) <= 1
    assert choose_examples_for(slow, rows, 0) == rows
    assert choose_examples_for(open_translator("apertium:eng-spa", "en", "es"), rows, 10) == rows
