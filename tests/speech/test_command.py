import json

import numpy as np

from tests.speech.sound import write_audio


def test_each_bad_file_gets_its_result_and_the_batch_goes_on(tmp_path, cli, model, arpa, spoken):
    model.save(tmp_path / "model")
    write_audio(tmp_path / "silent.wav", np.zeros(16_000), 16_000)
    write_audio(tmp_path / "long.flac", np.zeros(31 * 8_000), 8_000)
    (tmp_path / "empty.wav").touch()
    (tmp_path / "damaged.ogg").write_text("OggS and no more")
    said = next(iter(spoken))
    (tmp_path / "good.flac").write_bytes(spoken[said])
    files = ["silent.wav", "long.flac", "empty.wav", "damaged.ogg", "good.flac"]
    options = ["--recognizer", "pocketsphinx", "--lm", arpa]
    done = cli("speech", "parse", "model", *files, *options, cwd=tmp_path)
    *bad, last = lines = list(map(json.loads, done.stdout.splitlines()))
    assert (done.returncode, [line["id"] for line in lines]) == (0, files)
    assert [line["fault"] for line in bad] == ["no-speech", "too-long", "empty", "unreadable"]
    assert all(line["error"] in done.stderr and line["text"] == "" for line in bad)
    assert (last["text"], last["intent"], len(last["spans"])) == (said, "book", 2)
