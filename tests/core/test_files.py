import errno
import os
import re

import pytest

from slu_port.core.errors import CorpusError, ModelError, OutputError
from slu_port.core.files import read_lines, write_file
from slu_port.core.manifest import Saved, open_folder, save_folder

SAVED = Saved("crf", "es", {"order": 3}, {"weights": b"123", "part/labels": b"[]"})


@pytest.fixture
def folder(tmp_path):
    save_folder(tmp_path / "model", SAVED)
    return tmp_path / "model"


@pytest.fixture
def full_disk(monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    return lambda: monkeypatch.setattr(os, "fsync", fail)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_reads_the_same_however_it_was_saved(tmp_path, encoding):
    lines = ["réserver à Orléans pour l’été", "", "près de la cathédrale", ""]
    (tmp_path / "f").write_bytes("\r\n".join(lines).encode(encoding))
    assert read_lines(tmp_path / "f") == lines[:-1]


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        (["café", "café"], "mac_roman"),
        (["café"], "mac_roman"),
        (["İzmir", "İzmir"], "cp1254"),
        (["İzmir"], "cp1254"),
        (["Gdańsk"], "cp1250"),
        (["José", "Bogotá"], "cp850"),
    ],
)
def test_a_few_letters_beyond_ascii_are_read_rightly_or_refused(tmp_path, words, encoding):
    lines = ["text,intent", *(f"take me to {word},go" for word in words)]
    (tmp_path / "f").write_bytes("\n".join(lines).encode(encoding))
    try:
        assert read_lines(tmp_path / "f") == lines
    except CorpusError as error:
        assert re.search("f:2: .*no other encoding is certain; save it as UTF-8", str(error))


def test_utf_8_with_a_stray_byte_is_refused_however_much_it_looks_like_a_code_page(tmp_path):
    stray = "réservé à côté de la fenêtre, déjà été payé\n".encode("cp1252")
    (tmp_path / "f").write_bytes("un café\n".encode() + stray * 9)
    with pytest.raises(CorpusError, match="f:2: the byte after 'r' is not UTF-8"):
        read_lines(tmp_path / "f")


def test_a_binary_file_is_not_text(tmp_path):
    (tmp_path / "f").write_bytes(bytes(range(64)))
    with pytest.raises(CorpusError, match="save it as UTF-8"):
        read_lines(tmp_path / "f")


def test_a_full_disk_leaves_the_old_file_and_no_scratch(tmp_path, full_disk):
    write_file(tmp_path / "f", "old")
    full_disk()
    with pytest.raises(OutputError, match="No space left"):
        write_file(tmp_path / "f", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_full_disk_leaves_the_old_model(folder, full_disk):
    full_disk()
    with pytest.raises(OutputError):
        save_folder(folder, SAVED._replace(language="de"))
    assert open_folder(folder, ["crf"]) == SAVED
    assert list(folder.parent.iterdir()) == [folder]


def test_saving_again_replaces_the_whole_model(folder):
    smaller = SAVED._replace(files={"weights": b"4"})
    save_folder(folder, smaller)
    assert open_folder(folder, ["crf"]) == smaller
    assert not (folder / "part").exists()


def test_saving_never_destroys_a_file_that_is_not_ours(folder):
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(OutputError, match=r"notes\.txt"):
        save_folder(folder, SAVED)
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "old", "new", "complaint"),
    [
        ("weights", b"3", b"", "checksum"),
        ("manifest.json", b"}", b"", "damaged"),
        ("manifest.json", b'"order": 3', b'"order": 4', "changed"),
        ("manifest.json", b'"format_version": ', b'"format_version": 9', "upgrade"),
    ],
)
def test_a_truncated_altered_or_newer_model_is_refused(folder, name, old, new, complaint):
    (folder / name).write_bytes((folder / name).read_bytes().replace(old, new))
    with pytest.raises(ModelError, match=complaint):
        open_folder(folder, ["crf"])


def test_a_folder_of_another_kind_is_named_for_what_it_is(folder):
    with pytest.raises(ModelError, match="saved crf"):
        open_folder(folder, ["phrasebook"])


def test_the_output_folder_of_a_port_points_to_its_model(folder):
    with pytest.raises(ModelError, match=r"try .*model"):
        open_folder(folder.parent, ["crf"])
