import random
import socket

import numpy as np
import pytest

from slu_port.speech.audio import SAMPLE_RATE, AudioError, Noise, read_audio
from slu_port.speech.manifest import list_recordings
from tests.speech.sound import write_audio

FORMATS = ["wav", "flac", "ogg", "mp3", "m4a", "webm", "aiff"]


def bursts(rate, seconds=1):
    """A 440 Hz tone that comes and goes, as a voice does."""
    time = np.arange(rate * seconds) / rate
    return 0.5 * np.sin(2 * np.pi * 440 * time) * np.sin(2 * np.pi * time) ** 2


def fault_of(path):
    with pytest.raises(AudioError, match=path.name) as caught:
        read_audio(path)
    return caught.value.fault


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(("rate", "channels"), [(16_000, 1), (44_100, 2)])
def test_every_format_rate_and_layout_gives_the_same_sound(tmp_path, suffix, rate, channels):
    write_audio(tmp_path / f"a.{suffix}", np.tile(bursts(rate), (channels, 1)).T, rate)
    (found,) = list_recordings([tmp_path])
    heard, said = read_audio(found.sound), bursts(SAMPLE_RATE)
    delay = np.correlate(heard, said).argmax()  # an encoder may put silence first
    assert heard[delay : delay + SAMPLE_RATE] == pytest.approx(said, abs=0.05)


@pytest.mark.parametrize(("rate", "channels"), [(8_000, 1), (96_000, 6), (768_000, 11)])
def test_every_channel_is_heard_at_any_rate(tmp_path, rate, channels):
    last_alone = np.outer(bursts(rate), np.arange(channels) == channels - 1)
    heard = read_audio(write_audio(tmp_path / "a.wav", last_alone, rate))
    assert heard * channels == pytest.approx(bursts(SAMPLE_RATE), abs=0.01)


@pytest.mark.parametrize("order", [1, -1], ids=["loud first", "quiet first"])
def test_a_variable_bitrate_mp3_with_no_length_header_is_heard_to_its_end(tmp_path, order):
    hiss = np.random.default_rng(0).normal(0, 0.2, 44_100 * 2)
    samples = np.r_[hiss, np.zeros(44_100 * 6)][::order]
    path = write_audio(tmp_path / "a.mp3", samples, 44_100, variable=True, write_xing="0")
    path.write_bytes(path.read_bytes() + bytes(3_000))  # as a tag editor may pad it
    assert len(read_audio(path)) / SAMPLE_RATE == pytest.approx(8, abs=0.1)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.webm", {"live": "1"}),
        ("a.mp4", {"movflags": "empty_moov", "frag_duration": "1000000"}),
    ],
)
def test_a_browser_s_recording_is_whole_though_it_states_no_length(tmp_path, name, options):
    content = write_audio(tmp_path / name, bursts(48_000, 3), 48_000, **options).read_bytes()
    assert len(read_audio(content)) / SAMPLE_RATE == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.wav\n",
        "ffconcat version 1.0\nfile {address}\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{file}\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_opens_no_other_file_or_address(tmp_path, monkeypatch, playlist):
    monkeypatch.chdir(tmp_path)
    other = write_audio(tmp_path / "other.wav", bursts(16_000), 16_000)
    with socket.create_server(("127.0.0.1", 0)) as own:
        address = f"http://127.0.0.1:{own.getsockname()[1]}/other.wav"
        (path := tmp_path / "a.m3u8").write_text(playlist.format(file=other, address=address))
        assert fault_of(path) == "unreadable"
        with pytest.raises(AudioError, match="not audio"):
            read_audio(path.read_bytes())
        own.setblocking(False)
        with pytest.raises(BlockingIOError):
            own.accept()


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(16_000),
        np.full(16_000, 0.3),
        np.random.default_rng(0).normal(0, 0.05, 80_000),
        0.2 * np.sin(np.arange(80_000) * 2 * np.pi * 60 / 16_000),
        bursts(16_000)[4_000:4_100],
    ],
    ids=["silence", "offset", "hiss", "hum", "click"],
)
def test_sound_without_speech_never_reaches_a_recognizer(tmp_path, samples):
    write_audio(tmp_path / "a.wav", samples, 16_000)
    assert fault_of(tmp_path / "a.wav") == "no-speech"


def test_a_quiet_recording_is_still_heard(tmp_path):
    write_audio(tmp_path / "a.wav", bursts(16_000) / 200, 16_000)
    assert len(read_audio(tmp_path / "a.wav")) == SAMPLE_RATE


def test_empty_missing_and_foreign_files_say_what_they_are(tmp_path):
    (tmp_path / "nothing.wav").touch()
    (tmp_path / "text.wav").write_text("not audio at all")
    write_audio(tmp_path / "header.wav", np.zeros(0), 16_000)
    write_audio(tmp_path / "nan.wav", np.full(16_000, np.nan), 16_000, "pcm_f32le")
    faults = [fault_of(tmp_path / f"{n}.wav") for n in ("nothing", "header", "text", "nan", "gone")]
    assert faults == ["empty", "empty", "unreadable", "unreadable", "unreadable"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_half_a_file_is_not_taken_for_the_whole_utterance(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    write_audio(path, bursts(16_000, 9) * np.random.default_rng(0).random(144_000), 16_000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert fault_of(path) == "unreadable"


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0xFFFFFFFF])
def test_a_wav_that_was_recorded_into_a_pipe_is_whole(tmp_path, size):
    content = bytearray(write_audio(tmp_path / "a.wav", bursts(16_000), 16_000).read_bytes())
    for at in (4, content.index(b"data") + 4):
        content[at : at + 4] = size.to_bytes(4, "little")
    assert len(read_audio(bytes(content))) == SAMPLE_RATE


def test_a_flac_file_with_a_hole_is_not_heard_without_those_words(tmp_path):
    path = write_audio(tmp_path / "a.flac", bursts(16_000, 5), 16_000)
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 500] = bytes(500)
    path.write_bytes(content)
    assert fault_of(path) == "unreadable"


def test_a_folder_s_recordings_include_those_behind_a_link(tmp_path):
    for name in ("calls", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "elsewhere/a.m4a").touch()
    (tmp_path / "calls/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "calls/loop").symlink_to(tmp_path / "calls")
    found = [each.sound for each in list_recordings([tmp_path / "calls"])]
    assert found == [tmp_path / "calls/linked/a.m4a"]


def test_an_hour_is_refused(tmp_path):
    write_audio(tmp_path / "a.wav", np.zeros(3_600 * 2_000, np.int16), 2_000)
    assert fault_of(tmp_path / "a.wav") == "too-long"


@pytest.mark.parametrize("suffix", FORMATS)
def test_damage_anywhere_gives_sound_or_a_fault(tmp_path, suffix):
    path, chance = tmp_path / f"a.{suffix}", random.Random(0)
    write_audio(path, bursts(8_000), 8_000)
    whole = path.read_bytes()
    for _ in range(30):
        content = bytearray(whole)
        content[chance.randrange(chance.choice([60, len(whole)]))] = chance.randrange(256)
        path.write_bytes(content)
        try:
            assert np.array_equal(read_audio(path), read_audio(bytes(content)))
        except AudioError as error:
            assert path.name in str(error)
            with pytest.raises(AudioError) as caught:
                read_audio(bytes(content))
            assert caught.value.fault == error.fault


@pytest.mark.parametrize("noise_seconds", [1, 40])
@pytest.mark.parametrize("snr", [6, 24])
def test_noise_is_mixed_in_at_the_ratio_of_the_loudest_frames(tmp_path, snr, noise_seconds):
    write_audio(tmp_path / "noise.wav", np.full(8_000 * noise_seconds, 0.1), 8_000)
    speech = np.r_[np.zeros(20_480), np.full(2_048, 0.3), np.full(20_480, 0.1)].astype(np.float32)
    mixed = Noise(tmp_path / "noise.wav").mix_into(speech, snr)
    noise, loudest = np.median(mixed[:20_480]), np.median(mixed[20_480:22_528])
    assert 20 * np.log10((loudest - noise) / noise) == pytest.approx(snr, abs=0.1)
    assert np.abs(mixed).max() == pytest.approx(0.5)
