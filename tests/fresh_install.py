"""Use an installed wheel as a new user would. `make test-wheel` runs this outside the clone.

The environment has no extras and no lock file, so it has whatever releases are newest today.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
STORED = ROOT / "tests/stored/0.3.0"


def run(*words, stdin=""):
    command = [Path(sys.executable).with_name("slu-port"), *words]
    done = subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True)
    return done.stdout


def parse(model, texts):
    lines = run("parse", model, stdin="".join(f"{text}\n" for text in texts)).splitlines()
    return list(map(json.loads, lines))


def meaning(row):
    return row["intent"], [(s["start"], s["end"], s["label"]) for s in row.get("spans", ())]


def check_port():
    languages = "--from", "en", "--to", "es", "--translator", "apertium:eng-spa"
    run("port", ROOT / "corpora/assistant", *languages, "--out", "spanish")
    [parsed] = parse("spanish/model", ["quiero alquilar una bicicleta en Londres"])
    assert (parsed["intent"], parsed["spans"][0]["value"]) == ("rent_bike", "London"), parsed
    assert "bicicleta" in Path("spanish/project/domain.yml").read_text()
    assert Path("spanish/report.html").is_file()


def check_stored_neural_model():
    lines = (STORED / "neural.answers.jsonl").read_text().splitlines()
    stored = [row for row in map(json.loads, lines) if not any(map(str.isdigit, row["text"]))]
    parsed = parse(STORED / "neural", [row["text"] for row in stored])
    assert stored and list(map(meaning, parsed)) == list(map(meaning, stored))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["SLU_PORT_CACHE"] = f"{scratch}/cache"
        check_port()
        check_stored_neural_model()
    print("The installed wheel ports a project, and parses a stored neural model.")
