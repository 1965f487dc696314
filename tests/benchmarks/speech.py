"""A model's speed on recordings, and what it makes of speech about something else and of noise.

python -m tests.benchmarks.speech MODEL MANIFEST OTHER_CORPUS NOISE [--recognizer SPEC] [--sample N]

OTHER_CORPUS is in the model's language but on other subjects; its test rows are read aloud.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

import numpy as np

import slu_port
from slu_port.speech.audio import SAMPLE_RATE, Noise, encode_flac, read_audio
from slu_port.speech.evaluation import read_spoken_set
from slu_port.speech.listener import find_model, open_listener


def verdict(understood):
    parse, heard = understood
    if heard.fault or parse.off_topic:
        return heard.fault or "off topic"
    return "accepted, with a value" if any(span.value for span in parse.spans) else "accepted"


def time_recordings(listener, recordings):
    list(listener.listen(recordings[:1]))  # loading is not timed
    seconds = sum(len(read_audio(each.sound)) for each in recordings) / SAMPLE_RATE
    wall, cpu = time.perf_counter(), time.process_time()
    verdicts = Counter(map(verdict, listener.listen(recordings)))
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{seconds:.0f} s of recordings: {dict(verdicts)}")
    print(f"share of real time: {wall / seconds:.3f} on the clock, {cpu / seconds:.3f} in CPU time")


def noise_alone(path, count):
    """Stretches of two to six seconds, mixed with a tone that is too faint to hear."""
    noise = Noise(path)
    for number in range(count):
        tone = np.sin(np.arange((2 + number % 5) * SAMPLE_RATE + number, dtype=np.float32))
        yield encode_flac(noise.mix_into(tone, -100))


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "manifest", "other_corpus", "noise"):
        arguments.add_argument(name, type=Path)
    arguments.add_argument("--recognizer", default="whisper")
    arguments.add_argument("--sample", type=int, default=100)
    given = arguments.parse_args()
    parser = slu_port.load_model(find_model(given.model))
    listener = open_listener(parser, given.model, recognizer=given.recognizer)
    few = given.sample // 4
    time_recordings(listener, read_spoken_set(given.manifest, "test", parser.language, None, few))
    others = read_spoken_set(given.other_corpus, "test", parser.language, None, given.sample)
    print("other subjects:", dict(Counter(map(verdict, listener.listen(others)))))
    noises = map(listener.understand, noise_alone(given.noise, few))
    print("noise alone:", dict(Counter(map(verdict, noises))))


if __name__ == "__main__":
    main()
