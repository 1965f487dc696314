import pytest

from slu_port.core.errors import CorpusError
from slu_port.speech.evaluation import keep_apart, read_spoken_set


def names(recordings):
    return [each.reference.id for each in recordings]


def test_a_test_recording_is_not_tuned_on_even_under_another_name(tmp_path, caplog):
    for name, sound in {
        "a.wav": "one",
        "c.wav": "third",
        "copy.wav": "one",
        "b.wav": "other",
    }.items():
        (tmp_path / name).write_text(sound)
    (tmp_path / "test.csv").write_text("audio,text\na.wav,yes\nc.wav,no\n")
    (tmp_path / "dev.csv").write_text("audio,text\ncopy.wav,yes\nb.wav,yes\nmissing.wav,no\n")
    test, dev = (
        read_spoken_set(tmp_path / f"{r}.csv", r, "en", None, None) for r in ("test", "dev")
    )
    assert names(keep_apart(test, dev)) == ["b.wav", "missing.wav"]
    assert "1 dev recordings are in the test set" in caplog.text
    with pytest.raises(CorpusError, match="1 of the 1 test rows are in the dev set"):
        keep_apart(test[:1], dev)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.csv", "audio,text,Split\na.wav,yes,validation\nb.wav,no,test\n"),
        (
            "m.jsonl",
            '{"audio": "a.wav", "text": "yes", "partition": "dev"}\n'
            '{"audio": "b.wav", "text": "no", "partition": "test"}',
        ),
    ],
)
def test_a_manifest_gives_the_partition_of_its_role(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    sets = (read_spoken_set(tmp_path / name, role, "en", None, None) for role in ("dev", "test"))
    assert list(map(names, sets)) == [["a.wav"], ["b.wav"]]
