"""Parsing and serving work where only a few libraries are installed."""

import json
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import httpx
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from slu_port import load_model

STORED = Path(__file__).parents[1] / "stored" / "0.3.0"
TEXT = "quiero dos noches en Málaga por 1.500 euros"
FOR_PARSING = """
    numpy onnxruntime tokenizers
    anyascii babel filelock joblib langcodes lazy-loader msgspec platformdirs psutil rapidfuzz regex
    dateparser ovos-number-parser pystemmer threadpoolctl typer unicode-rbnf
"""
FOR_SERVING = "fastapi uvicorn"
RUN_WITHOUT = """
import sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split()))
from slu_port.cli.main import run
run()
"""


def with_requirements(library):
    """What pip installs for this library."""
    needed = map(Requirement, metadata.requires(library) or ())
    names = (each.name for each in needed if not each.marker or each.marker.evaluate({"extra": ""}))
    return {canonicalize_name(library)}.union(*map(with_requirements, names))


def command(libraries, *arguments):
    """The command, in a Python that can import only these libraries."""
    wanted = {"slu-port"}.union(*map(with_requirements, libraries.split()))
    owners = metadata.packages_distributions()
    hidden = {name for name in owners if wanted.isdisjoint(map(canonicalize_name, owners[name]))}
    return [
        sys.executable,
        "-c",
        RUN_WITHOUT,
        " ".join(hidden - sys.stdlib_module_names),
        *arguments,
    ]


def expected(kind):
    return json.loads(load_model(STORED / kind).parse([TEXT])[0].to_json())


@pytest.mark.parametrize("kind", ["crf", "neural"])
def test_parsing_needs_only_a_few_libraries(kind):
    printed = subprocess.check_output(
        command(FOR_PARSING, "parse", STORED / kind), input=TEXT.encode()
    )
    assert json.loads(printed) == expected(kind)


def test_the_other_libraries_are_really_out_of_reach():
    arguments = command(FOR_PARSING, "parse", STORED / "two-level")
    done = subprocess.run(arguments, input=TEXT, capture_output=True, text=True)
    assert done.returncode and re.search("scipy|pynini", done.stderr)


def test_serving_needs_only_a_web_server_besides():
    arguments = command(FOR_PARSING + FOR_SERVING, "serve", STORED / "neural", "--port", "0")
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as server:
        try:
            greeting = server.stderr.readline()
            found = re.search(r"http://127\.0\.0\.1:\d+", greeting)
            assert found, greeting + server.stderr.read()
            answer = httpx.post(
                f"{found[0]}/parse", json={"text": TEXT}, trust_env=False, timeout=60
            )
        finally:
            server.terminate()
    assert answer.json() == expected("neural")
