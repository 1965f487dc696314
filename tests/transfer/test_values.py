import pytest

from slu_port.core.corpus import Resources
from slu_port.core.errors import SettingsError
from slu_port.core.rows import Row, Use
from slu_port.core.utterance import Utterance
from slu_port.transfer.settings import TransferSettings
from slu_port.transfer.values import port_resources
from tests.transfer.fakes import Marking, WordByWord, corpus_of, port, shown


@pytest.mark.parametrize("method", ["auto", "segments", "markers", "projection"])
def test_a_kept_value_stays_as_written_and_others_are_translated(method):
    corpus = corpus_of("play [Yesterday](song) in [two nights](when)")
    ported = port(corpus, Marking(), method=method, keep=("song",))
    assert shown(ported.rows) == ["pon [Yesterday](song) en [dos noches](when)"]


def test_local_values_are_dealt_out_in_turn_and_reach_the_language_model():
    corpus = corpus_of("to [Oslo](city:OSL)", "in [Lyon](city)", "by [Bergen](city)")
    ported = port(corpus, Marking(), replace={"city": ("La Paz", "Lima")})
    assert shown(ported.rows) == ["a [La Paz](city)", "en [Lima](city)", "por [La Paz](city)"]
    assert ported.sentences == ("a La Paz", "en Lima", "por La Paz")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"keep": ("town",)}, "its labels are city"),
        ({"keep": ("city",), "replace": {"city": ("Lima",)}}, "choose one"),
        ({"replace": {"city": ()}}, "one value a line"),
        ({"method": "magic"}, "choose from auto"),
    ],
)
def test_an_impossible_setting_is_refused(settings, message):
    with pytest.raises(SettingsError, match=message):
        port(corpus_of("to [Oslo](city)"), Marking(), **settings)


def test_canonical_values_survive_whether_written_implied_or_closed():
    resources = Resources(synonyms={"vehicle": ("Car",)}, closed_labels=frozenset({"place"}))
    line = "[two](count:2) [car](thing) [bank](place) [red](color)"
    (row,) = port(corpus_of(line, resources=resources), Marking()).rows
    values = [(row.surface(span), span.value) for span in row.spans]
    assert values == [("dos", "2"), ("coche", "vehicle"), ("banco", "bank"), ("rojo", None)]


def test_synonyms_and_lookups_gather_every_translators_wording():
    resources = Resources(
        synonyms={"credit": ("card",)},
        lookups={"place": ("bank",), "song": ("Yesterday",), "city": ("Oslo",)},
        regexes={"zip": (r"\d{5}",)},
        closed_labels=frozenset({"place"}),
    )
    other = WordByWord({"card": "plástico", "bank": "caja"})
    policies = {"keep": ("song",), "replace": {"city": ("Lima",)}}
    corpus, settings = corpus_of("hello", resources=resources), TransferSettings(**policies)
    first, second = (port(corpus, each, **policies).values for each in (WordByWord(), other))
    assert port_resources(corpus, second, settings).lookups["place"] == ("caja",)
    bank, card = (Utterance(text=text) for text in ("bank", "card"))
    verdicts = [
        Row(Utterance(text="entidad"), "es", source=bank, kind="synonym"),
        Row(card, "es", source=card, kind="synonym", use=Use.NONE),
    ]
    reviewed = port_resources(corpus, verdicts, settings)
    assert reviewed.synonyms == {"credit": ("card",), "bank": ("entidad",)}
    ported = port_resources(corpus, first + second, settings)
    assert ported.synonyms == {"credit": ("tarjeta", "plástico", "card"), "bank": ("banco", "caja")}
    assert ported.lookups == {"place": ("banco", "caja"), "song": ("Yesterday",), "city": ("Lima",)}
    assert ported.regexes == resources.regexes


def test_a_translation_of_two_canonical_values_is_a_synonym_of_neither(caplog):
    corpus = corpus_of(
        "hello", resources=Resources(synonyms={"money": ("bank",), "seat": ("bench",)})
    )
    assert port_resources(
        corpus, port(corpus, WordByWord()).values, TransferSettings()
    ).synonyms == {
        "money": ("bank",),
        "seat": ("bench",),
    }
    assert "banco" in caplog.text


def test_without_capitals_a_label_is_for_names_if_its_values_are_mostly_copied():
    people = ["ana", "bo", "cy", "di", "ed", "flo", "gus", "joe bank"]
    corpus = corpus_of(*(f"pay [{who}](who)" for who in people), "[zil car](thing)")
    assert shown(port(corpus, Marking()).rows)[-2:] == [
        "paga [joe bank](who)",
        "[zil coche](thing)",
    ]
