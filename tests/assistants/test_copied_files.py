"""Which files go into a ported project, and that all the others are named."""

import json
import stat
import zipfile

import pytest

import slu_port
from slu_port.assistants.platforms import open_project
from slu_port.core.errors import CorpusError, OutputError
from slu_port.core.written import check_output, publishing
from slu_port.reading import read_corpus
from tests.assistants.test_exports import ALEXA, EN_US, ES, LEX, es_intent, phrase
from tests.assistants.test_rasa_project import HELLO

SECRET = "hunter2"
BYE = "nlu:\n- intent: bye\n  examples: |\n    - bye\n"
RASA = {
    "config.yml": "language: en\n",
    "domain.yml": "intents:\n- greet\n",
    "data/nlu.yml": HELLO,
    "data/rules.yml": "rules:\n- rule: a\n  steps:\n  - intent: greet\n",
}
CX = {
    "agent.json": {"defaultLanguageCode": "en"},
    "intents/hi/hi.json": {"displayName": "hi"},
    "intents/hi/trainingPhrases/en.json": {"trainingPhrases": [{"parts": [{"text": "hello"}]}]},
}
STRAYS = {
    "config/endpoints.yml": f"nlu:\n  url: http://nlu\n  token: {SECRET}\n",
    "config/app.yml": f"language: en\ndatabase: {SECRET}\n",
    "endpoints.yml.bak": f"password: {SECRET}\n",
    "credentials.yml": f"slack:\n  slack_token: {SECRET}\n",
    "env.production": f"DB={SECRET}",
    ".env": f"DB={SECRET}",
    "Dockerfile": f"ENV DB {SECRET}",
    "notes.txt": f"redis://:{SECRET}@cache",
    "deploy.py": f"login('{SECRET}')",
    "key.json": {"k": SECRET},
    "actions/key.json": {"k": SECRET},
    "webhooks/key.json": {"k": SECRET},
    "intents/pick.json.bak": SECRET,
    EN_US + "key.json": {"k": SECRET},
}
KUBERNETES = "apiVersion: v1\nkind: Role\nrules:\n- verbs: [get]\n---\napiVersion: v1\nkind: Pod\n"


def zipped(root, name=lambda name: name, folders=()):
    with zipfile.ZipFile(path := root.with_suffix(".zip"), "w") as archive:
        for folder in folders:
            archive.writestr(zipfile.ZipInfo(folder), b"")
        for file in (each for each in root.rglob("*") if each.is_file()):
            archive.writestr(name(file.relative_to(root).as_posix()), file.read_bytes())
    return path


def said(ported):
    return "\n".join(ported.result.summary())


def leaks(ported):
    return [name for name in ported.names if SECRET in ported.text(name)]


@pytest.mark.parametrize("pack", [lambda root: root, zipped], ids=["folder", "zip"])
@pytest.mark.parametrize("own", [RASA, ES, CX, LEX], ids=["rasa", "es", "cx", "lex"])
def test_only_the_platforms_files_are_copied_and_all_others_are_named(project, port, own, pack):
    ported = port(pack(project(own | STRAYS)))
    assert ported.names >= own.keys() and not leaks(ported)
    assert set(ported.result.left_behind) == STRAYS.keys()
    assert all(name in said(ported) for name in STRAYS) and SECRET not in said(ported)
    if own is not RASA:
        assert set(zipfile.ZipFile(ported.folder / "project.zip").namelist()) == ported.names


def test_what_lies_beside_a_skills_model_or_a_projects_folder_is_named(project, port, tmp_path):
    root = project({"en-US.json": ALEXA, "lambda/index.js": ""})
    assert port(root).result.left_behind == ("lambda/index.js",)
    root.rename(tmp_path / "skill")
    root = project({f"rasa/{name}": text for name, text in RASA.items()} | {"Dockerfile": ""})
    assert port(root).result.left_behind == ("../Dockerfile",)


def test_a_whole_folder_is_named_once_and_the_result_has_what_the_terminal_cuts(project, port):
    many = {f"{folder}{n}.txt": "" for folder in ("models/", "notes-") for n in range(200)}
    root = project(RASA | many | {".git/config": "", "env/pyvenv.cfg": "", "env/nlu.yml": BYE})
    with publishing(root / "spanish") as staged:
        (staged / "nlu.yml").write_text(BYE)
    ported = port(root)
    folders = [name for name in ported.result.left_behind if "notes" not in name]
    assert folders == [".git/", "env/", "models/", "spanish/"]
    assert len(ported.result.left_behind) == 204 and "which the report lists" in said(ported)


@pytest.mark.parametrize(
    ("setting", "is_named"),
    [("subscription: a1b2", True), ("url: http://a.example/?k=a1b2", True), ("epochs: 100", False)],
)
def test_a_config_is_named_if_a_setting_could_be_a_key(project, port, setting, is_named):
    ported = port(project(RASA | {"config.yml": f"pipeline:\n- name: Speller\n  {setting}\n"}))
    assert ("written in them: config.yml" in said(ported)) == is_named


def test_every_file_of_data_is_read_or_named(project, caplog):
    indented = "# theirs\n---\n" + "".join(f"  {line}\n" for line in BYE.splitlines())
    root = project(RASA | {"data/bye.yml": indented, "data/more.csv": "text,intent\nyes,affirm"})
    assert "bye" in read_corpus(root).texts
    assert "are not read: data/more.csv\n" in caplog.text


def test_code_that_rasa_runs_is_copied_with_its_imports_and_its_data_is_named(project, port):
    needed = {
        "config.yml": "pipeline:\n- name: addons.spell.Checker\n  words: lists/words.txt\n",
        "addons/__init__.py": "",
        "addons/spell.py": "from . import edits",
        "addons/edits.py": "print 'an older Python'",
        "actions/shop.py": "import lib.db\nopen(f'{HERE}/products.db'), open('token.txt')",
        "lib/db.py": f"connect(password='{SECRET}')",
    }
    left = {"token.txt": SECRET, "actions/customers.db": SECRET, "lib/admin.py": SECRET}
    left |= {"lists/words.txt": "hello", "actions/products.db": b"SQLite format 3\0"}
    ported = port(project(RASA | needed | left))
    assert ported.names == RASA.keys() | needed.keys()
    assert set(ported.result.left_behind) == left.keys()
    assert "seem to hold a secret, so keep them private: lib/db.py." in said(ported)
    assert "not secret: actions/products.db, lists/words.txt, token.txt." in said(ported)
    assert SECRET not in said(ported)


@pytest.mark.parametrize(
    ("own", "name", "content"),
    [
        (RASA, "config.yml", f"pipeline:\n- name: LLM\n  api_key: {SECRET}\n"),
        (RASA, "actions.py", f"smtp.login('me', '{SECRET}')"),
        (ES, "agent.json", {"language": "en", "webhook": {"url": "u", "password": SECRET}}),
        (ES, "agent.json", {"language": "en", "webhook": {"url": f"https://a.example/{SECRET}"}}),
        (CX, "webhooks/a.json", {"genericWebService": {"requestHeaders": {"X": SECRET}}}),
    ],
)
def test_a_needed_file_with_a_secret_is_copied_and_named(project, port, own, name, content):
    ported = port(project(own | {name: content}))
    assert leaks(ported) == [name] and SECRET not in said(ported)
    assert any("secret" in line and name in line for line in ported.result.summary())


def test_endpoints_with_nothing_secret_are_copied_without_their_comments(project, port):
    plain = (
        'action_endpoint:\n  url: "http://localhost:5055/webhook"\n'
        "tracker_store:\n  type: redis\n  url: redis://:${PASS}@cache:6379/0\n  password: ${PASS}\n"
    )
    ported = port(project(RASA | {"endpoints.yml": f"# password: {SECRET}\n{plain}"}))
    assert ported.text("endpoints.yml") == plain


@pytest.mark.parametrize(
    "setting",
    [
        f"url: redis://:{SECRET}@cache",
        f"url: https://a.example/{SECRET}/webhook",
        f"url: https://a.example/webhook?k={SECRET}",
        f"headers: {{X-Ours: {SECRET}}}",
        f"password: ${{PASS:-{SECRET}}}",
        "password: 123456",
        "pin: 123",
        f"name: {SECRET}",
        "{{ not yaml",
    ],
)
def test_endpoints_with_any_other_value_are_left_behind(project, port, setting):
    ported = port(project(RASA | {"endpoints.yml": f"lock_store:\n  {setting}\n"}))
    assert ported.result.left_behind == ("endpoints.yml",) and "${VARIABLE}" in ported.to_do


@pytest.mark.parametrize("name", ["k8s.yml", "domain-ingress.yml", "config/a.yml", "data/a.yml"])
def test_a_kubernetes_file_is_never_parsed(project, port, name):
    assert port(project(RASA | {name: KUBERNETES})).result.left_behind == (name,)


def test_an_endpoint_for_nlu_is_not_training_data(project, port):
    root = project({"nlu.yml": HELLO, "endpoints.yml": "nlu:\n  url: http://127.0.0.1:8000\n"})
    assert port(root).names == {"nlu.yml", "endpoints.yml"}


@pytest.mark.parametrize("target", ["../outside", "../outside/bye.yml", "shared", "shared/bye.yml"])
def test_linked_training_data_is_read_and_brings_no_secret(project, port, target):
    files = {"bye.yml": BYE, "keys.yml": f"key: {SECRET}"}
    root = project(
        RASA | {f"{f}/{n}": t for f in ("shared", "../outside") for n, t in files.items()}
    )
    (root / "data" / f"chitchat{(root / target).suffix}").symlink_to(root / target)
    assert {row.intent for row in read_corpus(root)} == {"greet", "bye"}
    ported = port(root)
    assert "adiós" in read_corpus(ported.folder / "project").texts and not leaks(ported)


def test_loops_and_broken_links_are_named_and_a_second_name_is_read_once(project, port, caplog):
    root = project(RASA | {"../other/nlu.yml": BYE})
    links = {"up": "../..", "here": ".", "gone": "nowhere", "self": "self", "z.yml": "nlu.yml"}
    for name, target in links.items():
        (root / "data" / name).symlink_to(target)
    assert len(read_corpus(root)) == 2
    assert all(f"data/{name}: not read" in caplog.text for name in ("up", "here", "gone", "self"))
    assert {name.rstrip("/") for name in port(root).result.left_behind} == {
        f"data/{name}" for name in links
    }


def test_a_broken_link_in_a_folder_of_another_format_is_named(project, caplog):
    root = project({"seq.in": "hello\n", "seq.out": "O\n"})
    (root / "label").symlink_to("nowhere")
    assert len(read_corpus(root)) == 1 and "label: not read" in caplog.text


@pytest.mark.parametrize(
    ("own", "name"),
    [(RASA, "data/a.yml"), (RASA, "actions.py"), (CX, "flows/a/a.json"), (ES, "package.json")],
)
def test_a_link_with_a_good_name_does_not_copy_another_file(project, port, tmp_path, own, name):
    (tmp_path / "private").write_text(json.dumps({"key": SECRET}))
    link = project(own | {name: ""}) / name
    link.unlink()
    link.symlink_to(tmp_path / "private")
    ported = port(tmp_path / "bot")
    assert not leaks(ported) and ported.result.left_behind == (name,)


def test_an_agents_linked_files_and_folders_are_copied(project, port, tmp_path):
    root = project(ES)
    for name in ("entities", "intents/pick_usersays_en.json"):
        (root / name).symlink_to((root / name).rename(tmp_path / f"shared-{len(name)}"))
    assert port(root).names >= ES.keys()


def test_a_link_in_a_zip_is_followed_inside_it(project, caplog):
    path = zipped(project(RASA | {"shared/bye.yml": BYE}))
    with zipfile.ZipFile(path, "a") as archive:
        for name, target in {"data/chitchat": "../shared", "data/out": "../../out"}.items():
            link = zipfile.ZipInfo(name)
            link.external_attr = stat.S_IFLNK << 16
            archive.writestr(link, target)
    assert "bye" in read_corpus(path).texts and "data/out: not read" in caplog.text


def test_an_intent_whose_name_starts_with_a_dot_is_kept(project, port):
    dotted = {
        "intents/.NET.json": es_intent(".NET"),
        "intents/.NET_usersays_en.json": [phrase("bye")],
    }
    ported = port(project(ES | dotted | {"intents/._pick.json": b"\0\5"}))
    assert "intents/.NET_usersays_es.json" in ported.names


@pytest.mark.parametrize("top", ["", "agent\\"])
def test_a_zip_from_windows_is_ported(project, port, top):
    root, folders = project(ES), (f"{top}intents\\", f"{top}entities", f"{top}empty\\")
    ported = port(zipped(root, lambda name: top + name.replace("/", "\\"), folders))
    assert ported.names == port(root).names and not ported.result.left_behind


def test_a_file_that_cannot_be_written_is_refused_before_any_work(project):
    path = zipped(project(ES), lambda name: name.replace("pick", "p" * 300))
    with pytest.raises(CorpusError, match="cannot copy it"):
        open_project(path, "en", "es")


@pytest.mark.parametrize(
    "data",
    [
        {"data/nlu.md": "## intent:greet\n- hello\n## lookup:colour\n  data/colours.txt\n"},
        {
            "data/nlu.json": {
                "rasa_nlu_data": {
                    "common_examples": [{"text": "hello", "intent": "greet"}],
                    "lookup_tables": [{"name": "colour", "elements": "data/colours.txt"}],
                }
            }
        },
    ],
)
def test_a_lookup_table_in_a_file_of_its_own_is_read_and_ported(project, port, data):
    ported = port(project(data | {"data/colours.txt": "red\nblue\n"}))
    assert read_corpus(ported.folder / "project").resources.lookups == {"colour": ("rojo", "azul")}


def test_files_behind_a_link_in_an_earlier_port_are_never_removed(tmp_path):
    with publishing(tmp_path / "out") as staged:
        (staged / "project/actions").mkdir(parents=True)
        (staged / "project/actions/key.txt").write_text(SECRET)
    actions = tmp_path / "out/project/actions"
    actions.symlink_to(actions.rename(tmp_path / "actions"))
    with pytest.raises(OutputError, match="project/actions: this file is yours"):
        check_output(tmp_path / "out", ["project"])


def test_a_second_port_removes_an_earlier_copy_and_checks_added_files_first(
    project, words, tmp_path, monkeypatch
):
    root, out = project(RASA | {"data/bye.yml": BYE, "Dockerfile": SECRET}), tmp_path / "out"
    options = {
        "source": "en",
        "target": "es",
        "out": out,
        "translators": [words],
        "models": ["crf"],
    }
    with publishing(out) as staged:
        (staged / "project").mkdir()
        (staged / "project/Dockerfile").write_text(SECRET)
    slu_port.port(root, **options)
    assert not (out / "project/Dockerfile").exists()
    assert "<code>Dockerfile</code>" in (out / "report.html").read_text()

    for folder in (root, out / "project"):
        (folder / "actions.py").write_text("")
    monkeypatch.delattr("slu_port.api.run_port")
    with pytest.raises(OutputError, match=r"actions\.py: this file is yours"):
        slu_port.port(root, **options)
