"""What every platform gets from stating its texts once, in a template."""

import pytest

from slu_port.assistants import platforms
from slu_port.assistants.platforms import open_project
from slu_port.assistants.template import ProjectText, ProjectTranslation
from slu_port.core.errors import CorpusError
from slu_port.reading import read_corpus
from tests.assistants.test_exports import ALEXA, ES, LEX, clu, es_intent
from tests.assistants.test_rasa_project import DOMAIN, NLU

RASA = {"data/nlu.yml": NLU, "domain.yml": DOMAIN, "data/old.md": "## intent:bye\n- bye\n"}
EXPORTS = {"es": ES, "lex": LEX, "alexa": {"en-US.json": ALEXA}, "clu": {"home.json": clu()}}
PROJECTS = EXPORTS | {"rasa": RASA}


def test_a_seventh_platform_takes_one_file_and_one_line(project, port, monkeypatch, tmp_path):
    monkeypatch.setattr(platforms, "ADAPTERS", [*platforms.ADAPTERS, "tests.assistants.tiny:Tiny"])
    root = project({"tiny.json": [{"name": "greet", "examples": ["hello"], "reply": "Thanks"}]})
    assert (read_corpus(root).format, read_corpus(root)[0].intent) == ("tiny", "greet")
    assert open_project(root, "en", "es").texts == [
        ProjectText("response", "greet", "Thanks", "tiny.json#/0/reply")
    ]
    assert port(root).json("tiny.es.json") == [
        {"name": "greet", "examples": ["hola"], "reply": "Gracias"}
    ]
    (tmp_path / "other.json").write_text("7")
    with pytest.raises(CorpusError, match=r"and Tiny$"):
        read_corpus(tmp_path / "other.json")


@pytest.mark.parametrize("files", EXPORTS.values(), ids=EXPORTS)
def test_a_texts_place_leads_to_it_in_the_export(project, files):
    texts = open_project(project(files), "en", "es").texts
    assert texts
    for text in texts:
        name, _, path = text.place.partition("#/")
        found = files[name]
        for step in path.split("/"):
            found = found[int(step) if isinstance(found, list) else step]
        assert found == text.text and type(text.text) is type(text.name) is str


def test_rasas_texts_have_places_that_do_not_move_with_their_lines(project):
    places = {text.text: text.place for text in open_project(project(RASA), "en", "es").texts}
    assert places["Red"] == "domain.yml#/responses/utter_ask/0/buttons/0/title"
    assert places["crimson"] == "data/nlu.yml#/nlu/synonym/red"
    assert places["blue"] == "data/nlu.yml#/nlu/lookup/colour"


@pytest.mark.parametrize("files", PROJECTS.values(), ids=PROJECTS)
def test_the_outputs_are_known_beforehand_and_writing_twice_gives_the_same(
    project, files, tmp_path
):
    opened, written = open_project(project(files), "en", "es"), []
    translation = ProjectTranslation({(row.intent, row.text): [row] for row in opened.corpus})
    for folder in (tmp_path / "first", tmp_path / "second"):
        result = opened.write(translation, folder, {})
        paths = (path for path in (folder / "project").rglob("*") if path.is_file())
        written.append((result, {str(p.relative_to(folder)): p.read_bytes() for p in paths}))
    assert written[0] == written[1] and sorted(written[0][1]) == opened.outputs


@pytest.mark.parametrize("speech", [[7], [None], [["Hello"]]])
def test_a_response_that_is_no_text_is_refused_on_opening(project, speech):
    intent = es_intent("pick", {"type": 0, "lang": "en", "speech": speech})
    with pytest.raises(CorpusError, match=r"pick\.json: not as dialogflow-es exports it"):
        open_project(project(ES | {"intents/pick.json": intent}), "en", "es")
