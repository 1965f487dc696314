import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from slu_port.speech.manifest import read_manifest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def make(tmp_path):
    """Gives the calls that `make coffee` makes to `slu-port`."""
    shutil.copytree(ROOT / "recipes/coffee", tmp_path / "recipes/coffee")
    rules = "OUT = out\nFORCE ./installed-speech ./installed-neural:\ninclude recipes/*/rules.mk\n"
    (tmp_path / "Makefile").write_text(rules)

    def run(argument):
        fixed = ["VENV=.", "APT_INSTALL=true", "SLU_PORT=echo", f"PYTHON={sys.executable}"]
        command = ["make", "--silent", "--no-print-directory", "coffee", *fixed, argument]
        return subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()

    return run


def test_the_repository_is_cloned_and_its_labels_become_a_manifest(make, tmp_path):
    (labels := tmp_path / "origin/data/label/label.json").parent.mkdir(parents=True)
    labels.write_text(json.dumps({"a.wav": {"intent": "order", "slots": {"milk": " cream"}}}))
    git = "git init -q && git add . && git -c user.name=a -c user.email=a@a commit -qm data"
    subprocess.run(git, shell=True, cwd=tmp_path / "origin", check=True)
    train, evaluate = make(f"COFFEE_URL={(tmp_path / 'origin').as_uri()}")
    assert "corpora/coffee/data/dialogflow/barista_432.zip" in train
    assert "--test out/coffee/orders.jsonl" in evaluate
    (order,) = read_manifest(tmp_path / "out/coffee/orders.jsonl")
    assert order.sound == tmp_path / "corpora/coffee/data/speech/clean/a.wav"
    assert (order.reference.intent, order.reference.slots[0].values) == ("order", ("cream",))


def test_a_prepared_folder_is_used_as_it_is(make, tmp_path):
    (tmp_path / "mine").mkdir()
    for name in ("train.jsonl", "dev.jsonl"):
        (tmp_path / "mine" / name).touch()
    train, evaluate = make("COFFEE_DIR=mine")
    assert "mine/train.jsonl" in train
    assert "--test mine/dev.jsonl --noise mine/kitchen.flac" in evaluate
