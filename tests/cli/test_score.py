import json

import pytest

LYON = '{"id": 1, "text": "to Lyon", "spans": [{"start": 3, "end": 7, "label": "[city]"}]}\n'
HELLO = '{"id": 2, "text": "hello", "intent": "greet"}\n'


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "reference.jsonl").write_text(LYON + HELLO)
    (tmp_path / "wrong.jsonl").write_text(HELLO + LYON.replace("city", "person"))
    (tmp_path / "short.jsonl").write_text(LYON)
    return tmp_path


def test_json_gives_one_line_for_each_hypothesis_file(cli, folder):
    done = cli("score", "reference.jsonl", "reference.jsonl", "wrong.jsonl", "--json", cwd=folder)
    right, wrong = map(json.loads, done.stdout.splitlines())
    names = ["hypothesis", "concept_accuracy", "slot_f1", "intent_accuracy", "exact_match"]
    assert [right[name] for name in names] == ["reference.jsonl", 100, 100, 100, 100]
    assert [wrong[name] for name in names] == ["wrong.jsonl", 0, 0, 100, 50]
    assert (wrong["counts"]["substitutions"], wrong["p_values"]["slot_f1"]) == (1, 1)


def test_the_table_shows_counts_and_labels(cli, folder):
    done = cli("score", "reference.jsonl", "wrong.jsonl", "--labels", cwd=folder)
    assert "S 1, D 0, I 0 of 1" in done.stdout
    assert "[person]" in done.stdout


def test_a_missing_row_names_its_file_and_prints_no_score(cli, folder):
    done = cli("score", "reference.jsonl", "wrong.jsonl", "short.jsonl", cwd=folder)
    assert (done.returncode, done.stdout) == (1, "")
    assert "short.jsonl: no row has the id '2' of reference.jsonl" in done.stderr
