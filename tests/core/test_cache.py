import json

import pytest

from slu_port.core.cache import PRETRAINED, TRANSLATIONS, Namespace


def fill(size):
    return lambda folder: (folder / "weights").write_bytes(bytes(size))


def test_the_oldest_folders_go_and_other_namespaces_keep_theirs():
    models, converted = Namespace("models", "", 250), PRETRAINED.folder("t5", fill(1000))
    folders = [models.folder(key, fill(100)) for key in "abc"]
    assert [folder.exists() for folder in (*folders, converted)] == [False, True, True, True]


def test_a_folder_is_filled_once_and_a_failure_leaves_none():
    with pytest.raises(ZeroDivisionError):
        PRETRAINED.folder("t5", lambda folder: fill(1)(folder) / 0)
    PRETRAINED.folder("t5", fill(2))
    assert (PRETRAINED.folder("t5", fill(3)) / "weights").read_bytes() == bytes(2)


def test_values_stay_within_their_limit_and_the_newest_remain():
    states = Namespace("states", "", 1_000_000)
    for batch in range(30):
        states.put({f"{batch} {n}": bytes(10_000) for n in range(10)})
    assert list(states.get(["0 0", "29 9"])) == ["29 9"]
    assert states.size() < 1_300_000


def test_clearing_spares_the_translations_unless_asked(cli):
    TRANSLATIONS.path.write_bytes(b"paid for")
    PRETRAINED.folder("t5", fill(5))
    assert json.loads(cli("cache", "--json").stdout)["pretrained"] == 5
    left = json.loads(cli("cache", "clear", "--json").stdout)
    assert {name for name, size in left.items() if size} == {"translations"}
    assert cli("cache", "clear", "--all").returncode == 0
    assert not TRANSLATIONS.path.exists()
