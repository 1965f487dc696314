"""The docs' examples run, their command lines are the real command's, and their links hold."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import typer

import slu_port
from slu_port.cli.main import app
from slu_port.core.extras import installed

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("corpora/*/README.md")]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
ROWS = 60  # enough for every label to occur in train
DIRECT_ROUTES = ["fr-es", "es-fr", "eng-spa", "spa-eng"]  # with pivots, a port takes far longer

# An example is run unless it needs one of these.
OUT_OF_REACH = re.compile(
    r"""MASSIVE_DIR | media\.train | out/facebook       # a corpus that is not bundled
      | port\ speech | evaluate_speech | neural         # a download
      | --translator\ (?!apertium:)                     # a service or a person
    """,
    re.VERBOSE,
)

# The files that the pages speak of as the reader's own, and the bundled ones that stand in.
# French stands in for English and German too.
READERS_FILES = {
    "fr.train": ["nlu.yml", "fr.jsonl"],
    "es.dev": [
        "es.dev.jsonl",
        "es.train.jsonl",
        "apertium.txt",
        "marian.txt",
        "news.txt",
        "es.txt",
    ],
    "es.test": ["test.jsonl", "baseline.jsonl", "dev.txt", "logs.txt"],
    "fr.dev": ["en.jsonl"],
}
READERS_PORTS = ["out", "out/paper", "out/default", "out/fr-es", "fr-es"]

# What each page's examples print, as patterns in their order. The hotel corpus is cut too short to
# promise any particular parse or score.
PRINTED = {
    "README.md": [r"apertium:fr-es .* [1-9]\d ", "Chosen: ", r'en Málaga","intent":"\w+"'],
    "api.md": [r'en Málaga","intent":"\w+"', r"^[1-9]\d kept", r"^\w+ \[.*\]$", r"^-?\d+\.\d+$"],
    "assistants.md": [r"project/: [1-9]\d+, for 101 .* Responses: 18\.", "out/spanish/review.xlsx"],
    "formats.md": [r"fr\.train\.jsonl:23: warning: the label time occurs only once.*\[rare\]"],
    "models.md": [r'"text":"Deux nuits à Lyon !","intent":"\w+","intent_confidence":0\.\d'],
    "phrasebook.md": [
        r'"translation":"Quisiera una sidra fría\.","origin":"phrasebook"',
        r"^El vino está frío\.$",
        r"^Quisiera un café\.$",
    ],
    "porting.md": [
        "Not measured on real speakers",
        "crf: exhaustive search",
        r"apertium:fr-es +best",
        r"^ +translations +\d+\.\d ",
    ],
    "qa.md": [
        r'"response":"The tower stands thirty-eight metres.*"off_topic":false',
        r"en\.test\.csv +50 +[5-9]\d\.\d ",
        "^The tower stands thirty-eight metres",
        r"^[5-9]\d\.\d+$",
    ],
    "review.md": ["Not measured on real speakers", "--out hotel-es --dev hotel-es/dev.xlsx"],
    # The baseline is the test set itself.
    "scoring.md": [
        r"concept accuracy +100\.0 .* S 0, D 0, I 0 of 92",
        "p, against the first",
        r'"hypothesis":"baseline\.jsonl","request_accuracy":100\.0',
        r'"hypothesis":"ours\.jsonl","request_accuracy":\d\d?\.',
    ],
    "serving.md": [r'en Málaga","intent":"\w+"', r'in Köln","intent":"\w+"'],
    "speech.md": [r"^ +1 +\d+\.\d +apertium\.txt", r"^ +2 +\d+\.\d +apertium\.txt \+ marian\.txt"],
    "translators.md": [r"apertium:fr-es +ready, default", "deepl .* on a server"],
    "tutorial.md": [
        r"apertium:eng-spa\+es-fr +ready, default",
        "out/bicycles/review.xlsx",
        'à Lyon","intent":"rent_bike"',
    ],
}


def first_missing(patterns, printed):
    """The first pattern that is not found after those before it, or None."""
    position = 0
    for pattern in patterns:
        if not (found := re.compile(pattern, re.MULTILINE).search(printed, position)):
            return pattern
        position = found.end()
    return None


def shell_lines(block):
    return [line.removeprefix("$ ") for line in block.replace("\\\n", " ").splitlines()]


def examples(page):
    """The page's Python blocks and its lines that call us, in order, as (interpreter, code)."""
    found = []
    for language, block in FENCE.findall(page.read_text()):
        if language == "python":
            found.append((sys.executable, block))
        elif language in ("sh", "console"):
            calls = re.compile(
                r"(echo .*\| )?(\.venv/bin/)?slu-port |curl http://127|echo .* > "
            ).match
            found += [("sh", line) for line in shell_lines(block) if calls(line)]
    return [example for example in found if not OUT_OF_REACH.search(example[1])]


@pytest.fixture(scope="module")
def readers_folder(tmp_path_factory):
    """A clone after `make`, its hotel corpus cut short to save time, with the reader's files."""
    folder = tmp_path_factory.mktemp("reader")
    shutil.copytree(
        ROOT / "corpora", folder / "corpora", ignore=shutil.ignore_patterns("massive", "tatoeba")
    )
    (folder / ".venv").symlink_to(sys.prefix)
    for path in folder.glob("corpora/hotel/*.jsonl"):
        path.write_text("".join(path.read_text().splitlines(keepends=True)[:ROWS]))
    for bundled, names in READERS_FILES.items():
        rows = slu_port.read_corpus(folder / f"corpora/hotel/{bundled}.jsonl")
        for name in names:
            if name.endswith(".txt"):
                (folder / name).write_text("".join(f"{row.text}\n" for row in rows))
            else:
                slu_port.write_corpus(rows, folder / name)
    port = tmp_path_factory.mktemp("port")
    options = {"source": "fr", "target": "es", "translators": ["apertium:fr-es"], "models": ["crf"]}
    slu_port.port(folder / "fr.jsonl", **options, out=port)
    for name in READERS_PORTS:
        shutil.copytree(port, folder / name)
    too_few_to_tell = slu_port.read_corpus(folder / "fr.jsonl")[:9]
    slu_port.train(too_few_to_tell, language="de", model="crf", out=folder / "fr-de/model")
    (folder / "modes").mkdir()
    for mode in DIRECT_ROUTES:
        shutil.copy(f"/usr/share/apertium/modes/{mode}.mode", folder / "modes")
    return folder


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, readers_folder, tmp_path):
    if page.name == "phrasebook.md" and not installed("en_core_web_sm"):
        pytest.skip("needs spaCy's English model")
    shutil.copytree(readers_folder, tmp_path, symlinks=True, dirs_exist_ok=True)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    no_models = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    # A reader has one cache too, and several pages port the same corpus.
    cache = readers_folder.with_name("readers-cache")
    own = {"PATH": path, "APERTIUM_DATADIR": str(readers_folder), "SLU_PORT_CACHE": str(cache)}
    place = {"cwd": tmp_path, "env": os.environ | no_models | own, "text": True}
    printed = ""
    with ExitStack() as servers:
        for interpreter, code in examples(page):
            if code.startswith("slu-port serve"):
                port = free_port()
                server = subprocess.Popen([*shlex.split(code), f"--port={port}"], **place)
                servers.enter_context(server)
                servers.callback(server.terminate)
                continue
            if code.startswith("curl"):
                patient = "--fail --retry 90 --retry-delay 1 --retry-connrefused"
                code = f"{code.replace(':8000', f':{port}')} {patient}"
            done = subprocess.run([interpreter, "-c", code], capture_output=True, **place)
            assert done.returncode == 0, f"{code}\n{done.stderr}"
            printed += done.stdout
    assert first_missing(PRINTED[page.name], printed) is None, printed


def test_missing_or_misplaced_output_would_be_noticed():
    assert PRINTED.keys() == {page.name for page in PAGES if examples(page)}
    assert all(first_missing(patterns, "") for patterns in PRINTED.values())
    assert first_missing(["one", "two"], "two one") == "two"


def command_lines(page):
    """The words after each `slu-port`, in a block or in the prose."""
    text = page.read_text()
    lines = [line for _, block in FENCE.findall(text) for line in shell_lines(block)]
    lines += re.findall(r"`([^`]+)`", FENCE.sub("", text))
    calls = (re.search(r"(?:^|[\s/])slu-port\s([^|#>]*)", line) for line in lines)
    return [call[1].split() for call in calls if call]


def unknown_words(words):
    command = typer.main.get_command(app)
    while words and hasattr(command, "commands") and words[0].isalpha() and words[0].islower():
        if words[0] not in command.commands:
            return words[:1]
        command, words = command.commands[words[0]], words[1:]
    options = {"--help", *(name for p in command.params for name in (*p.opts, *p.secondary_opts))}
    return [word for word in words if word.startswith("--") and word not in options]


def test_a_misspelt_command_or_option_would_be_noticed():
    assert unknown_words(["qa", "tell"]) == ["tell"]
    assert unknown_words(["qa", "train", "--lang", "en", "--output", "out"]) == ["--output"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_command_lines_name_real_commands_and_options(page):
    assert [word for words in command_lines(page) for word in unknown_words(words)] == []
    scripts = re.findall(r"-m tests\.benchmarks\.(\w+)", page.read_text())
    assert [name for name in scripts if not any(ROOT.glob(f"tests/benchmarks/{name}*"))] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"`[^`]*`", "", FENCE.sub("", page.read_text()))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@pytest.mark.parametrize("name", slu_port.__all__)
def test_every_public_name_is_documented(name):
    assert getattr(slu_port, name).__doc__


def test_the_new_platform_and_the_new_model_are_the_ones_that_are_tested():
    shown = [
        code
        for kind, code in FENCE.findall((ROOT / "docs/architecture.md").read_text())
        if kind == "py"
    ]
    files = ROOT / "tests/assistants/tiny.py", ROOT / "tests/models/phrases.py"
    assert all(path.read_text().endswith(code) for path, code in zip(files, shown, strict=True))
