import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from slu_port.core.cache import MODELS, PRETRAINED, TRANSLATIONS, Namespace


def fill(size):
    return lambda folder: (folder / "weights").write_bytes(bytes(size))


def test_the_oldest_folders_go_and_other_namespaces_keep_theirs():
    models, converted = Namespace("models", "", 2500), PRETRAINED.folder("t5", fill(10_000))
    folders = [models.folder(key, fill(1000)) for key in "abc"]
    assert [folder.exists() for folder in (*folders, converted)] == [False, True, True, True]


def test_a_folder_is_filled_once_and_a_failure_leaves_none():
    with pytest.raises(ZeroDivisionError):
        PRETRAINED.folder("t5", lambda folder: fill(1)(folder) / 0)
    PRETRAINED.folder("t5", fill(2))
    assert (PRETRAINED.folder("t5", fill(3)) / "weights").read_bytes() == bytes(2)


def flip(path, at):
    content = bytearray(path.read_bytes())
    content[at] ^= 1 << at % 8
    path.write_bytes(content)


DAMAGE = {
    "truncated": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "emptied": lambda path: path.write_bytes(b""),
    "flipped": lambda path: flip(path, path.stat().st_size // 2),
    "overwritten": lambda path: path.write_bytes(b"something else" * 100),
    "missing": lambda path: path.unlink(),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_folder_is_made_again_once(damage):
    weights = PRETRAINED.folder("t5", fill(1000)) / "weights"
    damage(weights)
    PRETRAINED.folder("t5", fill(1000))
    assert weights.read_bytes() == bytes(1000)
    PRETRAINED.folder("t5", pytest.fail)


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_value_is_made_again_and_kept_though_several_ask_at_once(damage):
    MODELS.put({"key": (weights := bytes(100_000))})
    damage(MODELS.path / "values.sqlite3")
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(MODELS.value, ["key"] * 4, [lambda: weights] * 4)) == {weights}
    assert MODELS.value("key", pytest.fail) == weights


def test_no_flipped_bit_in_a_file_of_values_gives_another_value():
    entries = {"key 0": b"first", "key 1": b"second"}
    MODELS.put(entries)
    path = MODELS.path / "values.sqlite3"
    sound = path.read_bytes()
    for at in (at for at, byte in enumerate(sound) if byte):
        path.write_bytes(sound)
        flip(path, at)
        assert MODELS.get(entries).items() <= entries.items()


def test_values_stay_within_their_limit_and_the_newest_remain():
    states = Namespace("states", "", 1_000_000)
    for batch in range(30):
        states.put({f"{batch} {n}": bytes(10_000) for n in range(10)})
    assert list(states.get(["0 0", "29 9"])) == ["29 9"]
    assert states.size() < 1_300_000


def test_clearing_spares_the_translations_unless_asked(cli):
    TRANSLATIONS.path.write_bytes(b"paid for")
    PRETRAINED.folder("t5", fill(5))
    assert json.loads(cli("cache", "--json").stdout)["pretrained"] == PRETRAINED.size() > 5
    left = json.loads(cli("cache", "clear", "--json").stdout)
    assert {name for name, size in left.items() if size} == {"translations"}
    assert cli("cache", "clear", "--all").returncode == 0
    assert not TRANSLATIONS.path.exists()
