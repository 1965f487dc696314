import subprocess
import sys

import pytest

from slu_port.core.errors import OutputError
from slu_port.core.files import write_file
from slu_port.core.written import check_output, publishing


def publish(folder, files):
    with publishing(folder) as staged:
        for name, content in files.items():
            write_file(staged / name, content)


def visible(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name[0] != ".")
    return {path.relative_to(folder).as_posix(): path.read_text() for path in paths}


def test_a_rerun_replaces_our_files_and_leaves_the_users(tmp_path):
    publish(tmp_path, {"model/a": "1", "train.jsonl": "1", "nlu.yml": "1", "edited.yml": "1"})
    (tmp_path / "notes").write_text("mine")
    (tmp_path / "edited.yml").write_text("mine")
    publish(tmp_path, {"model/b": "2", "train.jsonl": "2"})
    expected = {"model/b": "2", "train.jsonl": "2", "notes": "mine", "edited.yml": "mine"}
    assert visible(tmp_path) == expected


@pytest.mark.parametrize("name", ["train.jsonl", "model/a"])
def test_an_edited_or_foreign_file_is_never_replaced(tmp_path, name):
    files = {"model/a": "1", "train.jsonl": "1"}
    publish(tmp_path, files)
    (tmp_path / name).write_text("mine")
    with pytest.raises(OutputError, match=name):
        check_output(tmp_path, ["model", "train.jsonl"])
    with pytest.raises(OutputError, match=name):
        publish(tmp_path, files)
    assert visible(tmp_path) == files | {name: "mine"}


def test_files_added_to_a_folder_of_ours_stay_unless_they_are_in_the_way(tmp_path):
    publish(tmp_path, {"project/domain.yml": "1", "project/data/old.yml": "1"})
    write_file(tmp_path / "project/models/bot", "mine")
    publish(tmp_path, {"project/domain.yml": "2"})
    assert visible(tmp_path) == {"project/domain.yml": "2", "project/models/bot": "mine"}
    with pytest.raises(OutputError, match="models/bot"):
        publish(tmp_path, {"project/domain.yml": "3", "project/models/bot": "3"})
    assert visible(tmp_path) == {"project/domain.yml": "2", "project/models/bot": "mine"}


def test_a_folder_of_the_users_is_never_written_into(tmp_path):
    write_file(tmp_path / "project/notes", "mine")
    with pytest.raises(OutputError, match="project/notes"):
        check_output(tmp_path, ["project"])


def test_an_interrupted_run_leaves_the_earlier_output(tmp_path):
    publish(tmp_path, {"train.jsonl": "1"})
    with pytest.raises(KeyboardInterrupt), publishing(tmp_path) as staged:
        write_file(staged / "train.jsonl", "2")
        raise KeyboardInterrupt
    assert visible(tmp_path) == {"train.jsonl": "1"}


def test_amending_keeps_the_rest_of_the_output_and_still_knows_it(tmp_path):
    publish(tmp_path, {"model/a": "1", "results.json": "1"})
    with publishing(tmp_path, amend=True) as staged:
        write_file(staged / "results.json", "2")
    assert visible(tmp_path) == {"model/a": "1", "results.json": "2"}
    check_output(tmp_path, ["model", "results.json"])


KILLED = """
import os, sys
from slu_port.core.written import publishing

with publishing(sys.argv[1]) as staged:
    (staged / "train.jsonl").write_text("half")
    os._exit(9)
"""


def test_a_rerun_removes_what_a_killed_run_left(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED, tmp_path])
    assert list(tmp_path.rglob("train.jsonl"))
    publish(tmp_path, {"results.json": "1"})
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == []


def test_spared_names_outlive_a_rerun_and_are_still_known(tmp_path):
    publish(tmp_path, {"audio/1.flac": "1", "old.yml": "1"})
    with publishing(tmp_path, spare=["audio"]) as staged:
        write_file(staged / "results.json", "2")
    assert visible(tmp_path) == {"audio/1.flac": "1", "results.json": "2"}
    check_output(tmp_path, ["audio"])
