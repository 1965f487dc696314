"""Dialogflow, Lex, Alexa and CLU, on small exports in the shapes that each platform writes."""

import json
import zipfile

import pytest

from slu_port.assistants import files
from slu_port.assistants.platforms import find_project, open_project
from slu_port.core.errors import CorpusError, SettingsError
from slu_port.core.utterance import Span
from slu_port.lang.words import list_slot_values
from slu_port.reading import read_corpus

COLOURS = [
    {"value": "red", "synonyms": ["red", "crimson"]},
    {"value": "blue", "synonyms": ["blue"]},
]
NEW_COLOURS = [
    {"value": "red", "synonyms": ["rojo", "carmesí"]},
    {"value": "blue", "synonyms": ["azul"]},
]


def phrase(*parts):
    return {"data": [part if isinstance(part, dict) else {"text": part} for part in parts]}


def es_intent(name, *messages, parameters=()):
    return {
        "name": name,
        "responses": [{"parameters": list(parameters), "messages": list(messages)}],
    }


ES = {
    "agent.json": {"language": "en", "supportedLanguages": ["fr"]},
    "package.json": {"version": "1.0.0"},
    "entities/colour.json": {"name": "colour"},
    "entities/colour_entries_en.json": COLOURS,
    "entities/size.json": {"name": "size", "isEnum": True},
    "entities/size_entries_en.json": [{"value": v, "synonyms": [v]} for v in ("big", "large")],
    "entities/order.json": {"name": "order", "isEnum": True},
    "entities/order_entries_en.json": [{"value": "@sys.number:n cups"}],
    "intents/pick.json": es_intent(
        "pick",
        {"type": 0, "lang": "en", "speech": ["My $shade.original is good!"]},
        {"type": 0, "lang": "fr", "speech": "Bon"},
        {"type": 2, "lang": "en", "platform": "slack", "title": "Which?", "replies": ["Red"]},
        parameters=[
            {"name": "shade", "dataType": "@colour", "prompts": [{"lang": "en", "value": "Which?"}]}
        ],
    ),
    "intents/pick_usersays_en.json": [
        phrase("I want ", {"text": "crimson", "alias": "shade", "meta": "@colour"}),
        phrase({"text": "two", "meta": "@sys.ignore"}, " please"),
    ],
    "intents/pick_usersays_fr.json": [phrase("je veux du rouge")],
}


def test_dialogflow_es_gains_phrases_synonyms_prompts_and_messages(project, port):
    ported = port(project(ES))
    assert ported.json("agent.json") == {"language": "en", "supportedLanguages": ["fr", "es"]}
    assert [each["data"] for each in ported.json("intents/pick_usersays_es.json")] == [
        [
            {"text": "Yo quiero ", "userDefined": False},
            {"text": "carmesí", "alias": "shade", "meta": "@colour", "userDefined": True},
        ],
        [{"text": "dos porfa", "userDefined": False}],
    ]
    assert ported.json("entities/colour_entries_es.json") == NEW_COLOURS
    assert ported.json("entities/size_entries_es.json") == [
        {"value": "grande", "synonyms": ["grande"]}
    ]
    assert ported.json("entities/order_entries_es.json")[0]["value"] == "@sys.number:n tazas"
    (response,) = ported.json("intents/pick.json")["responses"]
    assert response["parameters"][0]["prompts"][1] == {"lang": "es", "value": "¿Qué?"}
    assert response["messages"] == [
        *ES["intents/pick.json"]["responses"][0]["messages"],
        {"type": 0, "lang": "es", "speech": ["¡Mi $shade.original es bueno!"]},
        {"type": 2, "lang": "es", "platform": "slack", "title": "¿Qué?", "replies": ["Rojo"]},
    ]
    assert set(zipfile.ZipFile(ported.folder / "project.zip").namelist()) == ported.names


def test_an_agent_is_read_in_the_language_asked_for(project):
    root = project(ES)
    assert read_corpus(root)[0].spans == (Span(7, 14, "shade", "red"),)
    assert [row.text for row in open_project(root, "fr-CA", "es").corpus] == ["je veux du rouge"]
    with pytest.raises(CorpusError, match="is in en, fr, where de is needed"):
        open_project(root, "de", "es")


def test_what_an_agent_has_in_the_new_language_is_kept_and_gaps_are_filled(project, port):
    begun = {
        "agent.json": {"language": "en", "supportedLanguages": ["es"]},
        "entities/colour_entries_es.json": [{"value": "red", "synonyms": ["colorado"]}],
        "intents/pick_usersays_es.json": [phrase("hola")],
        "intents/greet.json": es_intent(
            "greet",
            {"type": 0, "lang": "en", "speech": "Hello"},
            {"type": 0, "lang": "es", "speech": []},
        ),
        "intents/greet_usersays_en.json": [phrase("hello"), phrase("good hello")],
        "intents/bye.json": es_intent(
            "bye",
            {"type": "0", "lang": "en", "speech": ["Bye"]},
            {"type": "0", "lang": "es", "speech": ["Chao"]},
        ),
    }
    ported = port(project(ES | begun))
    for name in ("agent.json", "intents/pick_usersays_es.json", "intents/bye.json"):
        assert ported.json(name) == begun[name]
    assert [e["synonyms"] for e in ported.json("entities/colour_entries_es.json")] == [
        ["colorado"],
        ["azul"],
    ]
    messages = ported.json("intents/greet.json")["responses"][0]["messages"]
    assert [message["speech"] for message in messages] == ["Hello", "Hola"]
    (new,) = ported.json("intents/greet_usersays_es.json")  # `hola` is pick's
    assert new["data"][0]["text"] == "bueno hola"


def test_porting_a_ported_agent_changes_nothing(project, port):
    first = port(project(ES))
    second = port(first.folder / "project.zip")
    assert {n: second.text(n) for n in second.names} == {n: first.text(n) for n in first.names}


def test_dialogflow_cx_gains_the_language_in_pages_and_conditional_cases(project, port):
    def said(text, language="en"):
        return {"text": {"text": [text]}, "languageCode": language}

    def page(*messages):
        case = {"condition": "$session.params.colour = red", "caseContent": []}
        return {"entryFulfillment": {"messages": list(messages), "conditionalCases": [case]}}

    parts = [{"text": "my "}, {"text": "red", "parameterId": "shade"}]
    asked = said("Is $session.params.shade good?")
    agent = {
        "agent.json": {"defaultLanguageCode": "en"},
        "entityTypes/colour/colour.json": {"displayName": "colour", "kind": "KIND_MAP"},
        "entityTypes/colour/entities/en.json": {"entities": COLOURS},
        "entityTypes/pin/pin.json": {"displayName": "pin", "kind": "KIND_REGEXP"},
        "entityTypes/pin/entities/en.json": {"entities": [{"value": "red+", "synonyms": ["red+"]}]},
        "intents/pick/pick.json": {
            "displayName": "pick",
            "parameters": [{"id": "shade", "entityType": "@colour"}],
        },
        "intents/pick/trainingPhrases/en.json": {"trainingPhrases": [{"parts": parts}]},
        "flows/Main/pages/Ask.json": page(asked),
    }
    ported = port(project(agent))
    assert ported.json("agent.json")["supportedLanguageCodes"] == ["es"]
    assert ported.json("flows/Main/pages/Ask.json") == page(
        asked, said("¿Es $session.params.shade bueno?", "es")
    )
    (new,) = ported.json("intents/pick/trainingPhrases/es.json")["trainingPhrases"]
    assert new["parts"] == [{"text": "mi "}, {"text": "rojo", "parameterId": "shade"}]
    entities = ported.json("entityTypes/colour/entities/es.json")["entities"]
    assert entities == [entry | {"languageCode": "es"} for entry in NEW_COLOURS]
    assert ported.json("entityTypes/pin/entities/es.json")["entities"][0]["value"] == "red+"


def lex_type(name, strategy):
    values = [{"sampleValue": {"value": "red"}, "synonyms": [{"value": "crimson"}]}]
    selection = {"resolutionStrategy": strategy}
    return {"name": name, "slotTypeValues": values, "valueSelectionSetting": selection}


def lex_prompt(plain, ssml):
    group = {
        "message": {"plainTextMessage": {"value": plain}},
        "variations": [{"ssmlMessage": {"value": f"<speak>{ssml}</speak>"}}],
    }
    return {"promptSpecification": {"messageGroupsList": [group]}}


EN_US, ES_419 = "Bot/BotLocales/en_US/", "Bot/BotLocales/es_419/"
LEX = {
    "Manifest.json": {"metaData": {"fileFormat": "LexJson"}},
    EN_US + "BotLocale.json": {"identifier": "en_US", "voiceSettings": {"voiceId": "Ivy"}},
    EN_US + "SlotTypes/Colours/SlotType.json": lex_type("Colours", "TopResolution"),
    EN_US + "SlotTypes/Open/SlotType.json": lex_type("Open", "OriginalValue"),
    EN_US + "Intents/Pick/Intent.json": {
        "name": "Pick",
        "sampleUtterances": [{"utterance": u} for u in ("my colour is {Color}", "hello, please!")],
    },
    EN_US + "Intents/Pick/Slots/Color/Slot.json": {
        "name": "Color",
        "slotTypeName": "Colours",
        "valueElicitationSetting": lex_prompt("Which colour, [name]?", "Is {Color} good?")
        | {"sampleUtterances": [{"utterance": "{Color} please"}]},
    },
}


def test_lex_gains_a_locale_with_placeholders_and_a_voice_that_speaks_it(project, port):
    root = project(LEX)
    assert {row.text for row in read_corpus(root)} >= {"my colour is red", "my colour is crimson"}
    ported = port(root, "es-MX")
    assert all(ported.json(name) == content for name, content in LEX.items())
    locale = ported.json(ES_419 + "BotLocale.json")
    assert (locale["identifier"], locale["voiceSettings"]["voiceId"]) == ("es_419", "Mia")
    assert ported.json(ES_419 + "Intents/Pick/Intent.json")["sampleUtterances"] == [
        {"utterance": "mi color es {Color}"},
        {"utterance": "hola porfa"},
    ]
    assert ported.json(ES_419 + "Intents/Pick/Slots/Color/Slot.json")[
        "valueElicitationSetting"
    ] == (
        lex_prompt("¿Qué color, [name]?", "¿Es {Color} bueno?")
        | {"sampleUtterances": [{"utterance": "{Color} porfa"}]}
    )
    closed, open_ = (
        ported.json(f"{ES_419}SlotTypes/{name}/SlotType.json")["slotTypeValues"]
        for name in ("Colours", "Open")
    )
    synonyms = [{"value": "rojo"}, {"value": "carmesí"}]
    assert closed == [{"sampleValue": {"value": "red"}, "synonyms": synonyms}]
    assert [value["sampleValue"] for value in open_] == synonyms


def test_a_begun_lex_locale_keeps_its_files(project, port):
    own = {"name": "Pick", "sampleUtterances": [{"utterance": "elijo {Color}"}]}
    begun = {ES_419 + "BotLocale.json": {"name": "Ours"}, ES_419 + "Intents/Pick/Intent.json": own}
    ported = port(project(LEX | begun))
    assert all(ported.json(name) == content for name, content in begun.items())
    assert ES_419 + "SlotTypes/Colours/SlotType.json" in ported.names


def alexa(intents, types=(), **more):
    model = {"invocationName": "paint shop", "intents": intents, "types": list(types)}
    return {"interactionModel": {"languageModel": model, **more}}


SLOTS = [
    {"name": "colour", "type": "Colour", "samples": ["{colour} please"]},
    {"name": "n", "type": "AMAZON.NUMBER"},
]
ALEXA = alexa(
    [
        {"name": "AMAZON.StopIntent", "samples": []},
        {"name": "Pick", "slots": SLOTS, "samples": ["{n} {colour} cups", "I want 21 cups"]},
        {"name": "Greet", "samples": ["hello"]},
    ],
    [
        {
            "name": "Colour",
            "values": [{"id": "R", "name": {"value": "red", "synonyms": ["crimson"]}}],
        }
    ],
    prompts=[{"id": "Ask", "variations": [{"type": "PlainText", "value": "Which colour?"}]}],
)


def test_alexa_gets_the_new_locales_model_with_numbers_in_words(project, port):
    root = project({"skill/interactionModels/custom/en-US.json": ALEXA, "lambda/index.js": ""})
    assert {row.surface(row.spans[0]) for row in read_corpus(root)[:3]} == {"2", "5", "12"}
    ported = port(root)
    (name,) = ported.names
    model = ported.json(name)["interactionModel"]
    _, pick, _ = model["languageModel"]["intents"]
    assert name == "skill/interactionModels/custom/es-ES.json"
    assert pick["samples"] == ["{n} {colour} tazas", "Yo quiero veintiuno tazas"]
    assert pick["slots"][0]["samples"] == ["{colour} porfa"]
    assert model["languageModel"]["types"][0]["values"] == [
        {"id": "R", "name": {"value": "red", "synonyms": ["rojo", "carmesí"]}}
    ]
    assert model["prompts"][0]["variations"][0]["value"] == "¿Qué color?"
    assert "paint shop" in ported.to_do


def test_an_alexa_model_beside_the_source_is_completed_and_not_replaced(project, port):
    begun = alexa([{"name": "Greet", "samples": ["buenas"]}, {"name": "Own", "samples": ["mío"]}])
    begun["interactionModel"]["languageModel"]["invocationName"] = "pinturas ana"
    ported = port(project({"en-US.json": ALEXA, "es-ES.json": begun}) / "en-US.json")
    model = ported.json("es-ES.json")["interactionModel"]["languageModel"]
    samples = {intent["name"]: intent["samples"] for intent in model["intents"]}
    assert (samples["Greet"], samples["Own"], len(samples["Pick"])) == (["buenas"], ["mío"], 2)
    assert model["invocationName"] == "pinturas ana" and model["types"]


def test_values_of_one_name_and_shared_synonyms_all_survive(project, port):
    def values(*synonyms):
        names = zip("AAB", synonyms, strict=True)
        return [{"id": n, "name": {"value": v, "synonyms": s}} for n, (v, s) in enumerate(names)]

    listed = {"name": "Colour", "values": values(["red"], ["blue"], ["red", "big"])}
    model = alexa([{"name": "Greet", "samples": ["hello"]}], [listed])
    ported = port(project({"en-US.json": model})).json("es-ES.json")["interactionModel"]
    assert ported["languageModel"]["types"][0]["values"] == values(
        ["rojo"], ["azul"], ["rojo", "grande"]
    )


def test_a_language_that_the_platform_lacks_is_refused_before_any_work(project):
    with pytest.raises(SettingsError, match="Alexa has no locale for ca, only ar-SA"):
        open_project(project({"en-US.json": ALEXA}), "en", "ca")


@pytest.mark.parametrize(
    ("type_name", "language", "value"),
    [
        ("AMAZON.DATE", "en-US", "tomorrow"),
        ("AMAZON.Date", "fr_FR", "demain"),
        ("AMAZON.Time", "ja-JP", "9:30"),
        ("AMAZON.PhoneNumber", "en", "555 0134"),
        ("AMAZON.US_FIRST_NAME", "en", "Anna"),
        ("AMAZON.Language", "en", "search term"),
        ("AMAZON.SearchQuery", "en", "search term"),
    ],
)
def test_built_in_types_have_examples_in_the_source_language(type_name, language, value):
    assert list_slot_values("searchTerm", type_name, None, language)[0] == value


def clu(multilingual=False):
    sublists = [
        {"listKey": "lamp", "synonyms": [{"language": "en-us", "values": ["lamp", "light"]}]}
    ]
    entity = {"category": "device", "offset": 9, "length": 4}
    return {
        "projectFileVersion": "2022-05-01",
        "metadata": {"projectKind": "Conversation", "projectName": "Home", "language": "en-us"}
        | {"multilingual": multilingual},
        "assets": {
            "entities": [{"category": "device", "list": {"sublists": sublists}}],
            "utterances": [
                {"text": "😀 on my lamp", "intent": "On", "entities": [entity], "dataset": "Test"}
            ],
        },
    }


def test_clu_offsets_count_utf16_units_both_ways(project, port):
    root = project({"home.json": json.dumps(clu(), ensure_ascii=False).encode("utf-16")})
    assert read_corpus(root / "home.json")[0].spans == (Span(8, 12, "device", "lamp"),)
    document = port(root).json("home.json")
    assert document["metadata"]["language"] == "es"
    assert document["assets"]["utterances"] == [
        {"text": "😀 enciende mi lámpara", "intent": "On", "dataset": "Test", "language": "es"}
        | {"entities": [{"category": "device", "offset": 15, "length": 7}]}
    ]
    assert document["assets"]["entities"][0]["list"]["sublists"] == [
        {"listKey": "lamp", "synonyms": [{"language": "es", "values": ["lámpara", "luz"]}]}
    ]


@pytest.mark.parametrize("label", ["Color", "shade", "device"], ids=["lex", "dialogflow", "clu"])
def test_a_platforms_regex_is_read_under_its_label(project, label):
    lex = {"name": "Colours", "valueSelectionSetting": {"regexFilter": {"pattern": "r+"}}}
    es = {
        "entities/colour.json": {"name": "colour", "isRegexp": True},
        "entities/colour_entries_en.json": [{"value": "r+"}],
    }
    home = clu()
    home["assets"]["entities"][0]["regex"] = {"expressions": [{"regexPattern": "r+"}]}
    exports = {
        "Color": LEX | {EN_US + "SlotTypes/Colours/SlotType.json": lex},
        "shade": ES | es,
        "device": {"home.json": home},
    }
    assert read_corpus(project(exports[label])).resources.regexes == {label: ("r+",)}


def test_a_multilingual_clu_project_keeps_its_old_language(project, port):
    document = port(project({"home.json": clu(multilingual=True)}), "pt").json("home.json")
    assert document["metadata"]["language"] == "en-us"
    assert [each.get("language") for each in document["assets"]["utterances"]] == [None, "pt-br"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"intents/pick.json": "{"}, r"pick\.json: .*export the project again"),
        ({"intents/pick_usersays_en.json": [{"text": "x"}]}, r"usersays_en\.json: .*no 'data'"),
    ],
)
def test_a_damaged_export_is_refused_with_its_file(project, change, message):
    with pytest.raises(CorpusError, match=message):
        open_project(project(ES | change), "en", "es")


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [("../agent.json", 1, "lies outside"), ("agent.json", 2000, "unpacks to more than")],
)
def test_a_zip_past_the_limits_is_refused(tmp_path, monkeypatch, name, size, message):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, " " * size)
    with pytest.raises(CorpusError, match=message):
        find_project(tmp_path / "a.zip")
