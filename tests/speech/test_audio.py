import random

import numpy as np
import pytest
import soundfile

from slu_port.speech.audio import SAMPLE_RATE, AudioError, Noise, read_audio


def bursts(rate, seconds=1):
    """A 440 Hz tone that comes and goes, as a voice does."""
    time = np.arange(rate * seconds) / rate
    return 0.5 * np.sin(2 * np.pi * 440 * time) * np.sin(2 * np.pi * time) ** 2


def fault_of(path):
    with pytest.raises(AudioError, match=path.name) as caught:
        read_audio(path)
    return caught.value.fault


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg"])
@pytest.mark.parametrize(("rate", "channels"), [(8_000, 1), (44_100, 2), (96_000, 2)])
def test_every_format_rate_and_layout_gives_the_same_sound(tmp_path, suffix, rate, channels):
    soundfile.write(tmp_path / f"a.{suffix}", np.tile(bursts(rate), (channels, 1)).T, rate)
    assert read_audio(tmp_path / f"a.{suffix}") == pytest.approx(bursts(SAMPLE_RATE), abs=0.03)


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
    soundfile.write(tmp_path / "a.wav", samples, 16_000)
    assert fault_of(tmp_path / "a.wav") == "no-speech"


def test_a_quiet_recording_is_still_heard(tmp_path):
    soundfile.write(tmp_path / "a.wav", bursts(16_000) / 200, 16_000)
    assert len(read_audio(tmp_path / "a.wav")) == SAMPLE_RATE


def test_empty_missing_and_foreign_files_say_what_they_are(tmp_path):
    (tmp_path / "nothing.wav").touch()
    (tmp_path / "text.wav").write_text("not audio at all")
    soundfile.write(tmp_path / "header.wav", np.zeros(0), 16_000)
    soundfile.write(tmp_path / "nan.wav", np.full(16_000, np.nan), 16_000, "FLOAT")
    faults = [fault_of(tmp_path / f"{n}.wav") for n in ("nothing", "header", "text", "nan", "gone")]
    assert faults == ["empty", "empty", "unreadable", "unreadable", "unreadable"]


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg"])
def test_half_a_file_is_not_taken_for_the_whole_utterance(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    soundfile.write(path, bursts(16_000, 9) * np.random.default_rng(0).random(144_000), 16_000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert fault_of(path) == "unreadable"


def test_a_wav_that_was_recorded_into_a_pipe_is_whole(tmp_path):
    soundfile.write(tmp_path / "a.wav", bursts(16_000), 16_000)
    content = (tmp_path / "a.wav").read_bytes()
    (tmp_path / "a.wav").write_bytes(content[:40] + b"\xff" * 4 + content[44:])
    assert len(read_audio(tmp_path / "a.wav")) == SAMPLE_RATE


def test_an_hour_is_refused(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(3_600 * 2_000, np.int16), 2_000)
    assert fault_of(tmp_path / "a.wav") == "too-long"


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg"])
def test_damage_anywhere_gives_sound_or_a_fault(tmp_path, suffix):
    path, chance = tmp_path / f"a.{suffix}", random.Random(0)
    soundfile.write(path, bursts(8_000), 8_000)
    whole = path.read_bytes()
    for _ in range(60):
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
    soundfile.write(tmp_path / "noise.wav", np.full(8_000 * noise_seconds, 0.1), 8_000)
    speech = np.r_[np.zeros(20_480), np.full(2_048, 0.3), np.full(20_480, 0.1)].astype(np.float32)
    mixed = Noise(tmp_path / "noise.wav").added_to(speech, snr)
    noise, loudest = np.median(mixed[:20_480]), np.median(mixed[20_480:22_528])
    assert 20 * np.log10((loudest - noise) / noise) == pytest.approx(snr, abs=0.1)
    assert np.abs(mixed).max() == pytest.approx(0.5)
