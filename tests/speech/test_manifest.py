import json
import math

import pytest

from slu_port.core.errors import CorpusError
from slu_port.core.utterance import Span
from slu_port.speech.manifest import is_manifest, list_recordings, read_manifest


@pytest.fixture
def lines(tmp_path):
    def write(*rows):
        (tmp_path / "m.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / "m.jsonl"

    return write


def test_a_table_and_json_lines_give_the_same_recordings(tmp_path, lines):
    (tmp_path / "m.csv").write_text("Calls\n\nFile;Text;Intent\ncalls\\a.wav;to [Lyon](city);go\n")
    spans = [{"start": 3, "end": 7, "label": "city"}]
    (row,) = read_manifest(tmp_path / "m.csv")
    assert (row.sound, row.reference.spans) == (tmp_path / "calls/a.wav", (Span(3, 7, "city"),))
    same = {"audio": "calls\\a.wav", "text": "to Lyon", "intent": "go", "spans": spans}
    assert read_manifest(lines(same)) == [row]


def test_a_corpus_of_text_is_no_manifest(tmp_path, lines):
    (tmp_path / "c.csv").write_text("text,intent\nto [Lyon](city),go\n")
    assert not is_manifest(tmp_path / "c.csv")
    assert not is_manifest(lines({"text": "to Lyon"}))
    assert is_manifest(lines({"text": "to Lyon", "nbest": []}))


def test_a_folder_gives_its_audio_files_in_order(tmp_path):
    for name in ("b.WAV", "a.ogg", "notes.txt", "._a.ogg"):
        (tmp_path / name).touch()
    assert [each.sound.name for each in list_recordings([tmp_path])] == ["a.ogg", "b.WAV"]


@pytest.mark.parametrize(
    ("nbest", "expected"),
    [
        (["a", "b"], [("a", 0), ("b", -1)]),
        ([{"text": "a", "score": -9}, {"text": "b", "score": -2}], [("b", -2), ("a", -9)]),
        ([{"text": "a", "confidence": 0.5}], [("a", math.log(0.5))]),
        ([{"text": "a", "confidence": 0.1}, {"text": "b"}], [("a", 0), ("b", -1)]),
        (["To Lyon.", "to lyon", "..."], [("To Lyon", 0)]),
        (["¿Yes, Ann's. At 7.30 p.m."], [("Yes Ann's At 7.30 p.m.", 0)]),
    ],
)
def test_nbest_lists_come_best_first_and_without_repeats(lines, nbest, expected):
    (row,) = read_manifest(lines({"nbest": nbest}))
    assert [(each.text, each.score) for each in row.sound.nbest] == expected


def test_an_empty_nbest_list_is_that_row_s_fault(lines):
    (row,) = read_manifest(lines({"nbest": []}))
    assert (row.sound.fault, "m.jsonl:1" in row.sound.message) == ("no-speech", True)


@pytest.mark.parametrize(
    "row",
    [
        {"text": "no sound"},
        {"nbest": "a"},
        {"nbest": ["a"] * 101},
        {"nbest": ["a" * 10_001]},
        {"nbest": [{"text": "a", "score": "nan"}]},
        {"audio": "a.wav", "text": "a", "spans": [{"start": 0, "end": 5, "label": "x"}]},
    ],
)
def test_a_malformed_line_is_named(lines, row):
    with pytest.raises(CorpusError, match=r"m\.jsonl:2"):
        read_manifest(lines({"audio": "a.wav"}, row))


def test_slot_values_may_be_numbers_or_lists_and_stand_in_a_table_s_cell(tmp_path, lines):
    slots = {"milk": " soy milk", "shots": 2.0, "topping": ["cocoa", "cream"], "size": None}
    (row,) = read_manifest(lines({"audio": "a.wav", "slots": slots}))
    assert [(slot.label, *slot.values) for slot in row.reference.slots] == [
        ("milk", "soy milk"),
        ("shots", "2.0"),
        ("topping", "cocoa"),
        ("topping", "cream"),
    ]
    (tmp_path / "m.tsv").write_text(f"audio\tslots\na.wav\t{json.dumps(slots)}\n")
    assert read_manifest(tmp_path / "m.tsv") == [row]
