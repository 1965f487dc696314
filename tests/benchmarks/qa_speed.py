"""The time of one question and the peak memory, for a large character made from Tatoeba.

python -m tests.benchmarks.qa_speed PAIRS.tsv [--links 100000] [--responses 20000]

Each Spanish sentence is one question, linked to a response of four English sentences.
"""

import argparse
import resource
import statistics
import time
from pathlib import Path

from slu_port.formats.pairs import read_pairs
from slu_port.qa.links import Links, Question, Response
from slu_port.qa.settings import QaSettings, RankerKind
from slu_port.qa.training import train_character

ASKED = 300


def large_character(pairs, n_links, n_responses):
    texts = (" ".join(pair[0] for pair in pairs[n::n_responses][:4]) for n in range(n_responses))
    questions = (Question(pairs[n][1], (str(n % n_responses),)) for n in range(n_links))
    return Links(tuple(questions), tuple(Response(str(n), text) for n, text in enumerate(texts)))


def measure(kind, links, questions):
    start = time.process_time()
    character = train_character(links, "es", QaSettings(ranker=kind))
    character.ask(["hola"])
    training, times = time.process_time() - start, []
    for question in questions:
        start = time.process_time()
        character.ask([question])
        times.append(1000 * (time.process_time() - start))
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{kind}: trains in {training:.1f} s; a question takes {statistics.median(times):.1f} ms "
        f"(95% within {statistics.quantiles(times, n=20)[-1]:.1f}); peak so far {megabytes:.0f} MB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--links", type=int, default=100_000)
    parser.add_argument("--responses", type=int, default=20_000)
    parser.add_argument("--ranker", action="append", type=RankerKind)
    arguments = parser.parse_args()
    pairs = read_pairs(arguments.pairs)
    links = large_character(pairs, arguments.links, arguments.responses)
    for kind in arguments.ranker or (RankerKind.LM, RankerKind.CLM):
        measure(kind, links, [pair[1] for pair in pairs[arguments.links :][:ASKED]])


if __name__ == "__main__":
    main()
