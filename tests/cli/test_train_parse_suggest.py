import json

import pytest

import slu_port
from tests.models.toy import ROWS, concepts


@pytest.fixture(scope="module")
def model(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    slu_port.write_corpus(slu_port.Corpus(tuple(ROWS)), folder / "train.jsonl")
    done = cli("train", "train.jsonl", "--lang=es", "--model=crf", "--out=model", cwd=folder)
    assert (done.returncode, done.stdout) == (0, "")
    return folder / "model"


def test_parse_prints_a_line_for_every_line_in_order(cli, model):
    texts = ["quiero un hotel en Cádiz", "", "habitación [2]"]
    lines = cli("parse", model, stdin="\n".join(texts)).stdout.splitlines()
    parsed = list(map(json.loads, lines))
    assert [each["text"] for each in parsed] == texts
    assert parsed[0]["spans"][0].items() >= {"start": 19, "end": 24, "label": "city"}.items()


def test_suggest_writes_a_sheet_that_reads_back_and_never_overwrites_it(cli, model, tmp_path):
    (tmp_path / "logs.txt").write_text("quiero un hotel en soria\nadiós\n", encoding="utf-8")
    command = ["suggest", model, "logs.txt", "--count=1", "--out=label.csv"]
    assert cli(*command, cwd=tmp_path).returncode == 0
    [suggested] = slu_port.read_corpus(tmp_path / "label.csv")
    assert (suggested.intent, concepts(suggested)) == ("book", [("soria", "city")])
    assert "may hold your corrections" in cli(*command, cwd=tmp_path).stderr
