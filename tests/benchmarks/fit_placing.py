"""Fit the weights with which projection places spans, on the labels of MASSIVE's dev sets.

    python -m tests.benchmarks.fit_placing MASSIVE_DIR slu_port/transfer/placing.json

Each language pair is seen in corpora of several sizes, with embeddings and without. Spanish and
German are never used, since ports into them are measured. To measure Tamil or Japanese, fit again
`--without` it.
"""

import argparse
import random
from collections import defaultdict
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import torch

from slu_port.core.bio import chunks_of_spans
from slu_port.core.files import write_file
from slu_port.core.utterance import Segment
from slu_port.transfer import evidence
from slu_port.transfer.placing import PlacingNetwork, add_habits, is_placeable, open_embedder
from slu_port.transfer.sentences import Bitext
from tests.benchmarks.projection import parallel

ENGLISH_TO = ["fr", "ta", "ja"]
OTHER_PAIRS = [("fr", "en"), ("ja", "fr"), ("ta", "en"), ("fr", "ta"), ("fr", "ja")]
SMALL_CORPORA = [(200, 3), (10, 30), (1, 300)]  # rows in each, and how many
TOKEN_WIDTH, WINDOW_WIDTH, EPOCHS, BATCH = 32, 32, 8, 128


class Case(NamedTuple):
    """A corpus as projection sees it. `answers` holds the right stretches of its dev queries."""

    pairs: list
    queries: list
    features: np.ndarray
    answers: dict


def cases_of(dev, unlabelled, embedder):
    """The same corpus without embeddings and with them."""
    pairs = [Bitext.of(row, translation.text, {}) for row, translation in (*dev, *unlabelled)]
    wanted = [index for index, pair in enumerate(pairs) if is_placeable(pair)]
    if not wanted:
        return []
    queries = evidence.list_queries(pairs, wanted)
    answers = {
        number: right_stretches(dev[query.pair][1], pairs[query.pair].target, query.chunk.label)
        for number, query in enumerate(queries)
        if query.pair < len(dev)
    }
    texts = evidence.compute_text_features(pairs, wanted)
    meanings = [evidence.compute_meaning_features(pairs, wanted, used) for used in (None, embedder)]
    return [Case(pairs, queries, np.hstack([texts, meaning]), answers) for meaning in meanings]


def right_stretches(reference, target, label):
    chunks = chunks_of_spans(target.tokens, reference.spans)
    return [(chunk.first, chunk.stop - 1) for chunk in chunks if chunk.label == label]


def as_written(pair, chooser):
    """MASSIVE has neither digits nor sentence punctuation, and users' texts have both."""
    labels = [span.label for span in pair[0].spans]
    numbered = {chooser.choice(labels)} if labels and chooser.random() < 0.25 else set()
    number, mark = str(chooser.randrange(200)), chooser.choice(".?")
    whole = chooser.random() < 0.4
    rows = []
    for row in pair:
        segments = [Segment(chooser.choice(["¿"] + [""] * 9), None)]
        for text, span in row.segments():
            if span and span.label in numbered:
                text = number if whole else f"{number} {text}"
            segments.append(Segment(text, span))
            if span and chooser.random() < 0.1:
                segments.append(Segment(",", None))
        rows.append(row.with_segments([*segments, Segment(mark * (chooser.random() < 0.7), None)]))
    return rows


def small_cases(dev, embedder):
    chooser = random.Random(0)
    rows = (as_written(pair, chooser) for pair in chooser.sample(dev, len(dev)))
    for size, count in SMALL_CORPORA:
        for _ in range(count):
            yield from cases_of(list(islice(rows, size)), [], embedder)


def all_cases(massive_dir, embedder, left_out=None):
    for source, target in [("en", language) for language in ENGLISH_TO] + OTHER_PAIRS:
        if left_out in (source, target):
            continue
        dev = parallel(massive_dir, source, target, "dev")
        yield from cases_of(dev, [], embedder)
        yield from small_cases(dev, embedder)
        if source == "en":
            train = parallel(massive_dir, source, target, "train")
            yield from cases_of(dev, train[::3], embedder)


def batches(cases):
    """Queries whose translations have one length, as features and a mask of right stretches."""
    by_length = defaultdict(list)
    for case in cases:
        for number, right in case.answers.items():
            rows = case.features[case.queries[number].rows]
            by_length[len(rows)].append((rows, right))
    for length, examples in by_length.items():
        random.Random(0).shuffle(examples)
        for start in range(0, len(examples), BATCH):
            rows, rights = zip(*examples[start : start + BATCH], strict=True)
            mask = np.zeros((len(rows), length * length + 1), dtype=bool)
            for index, right in enumerate(rights):
                mask[index, [first * length + last for first, last in right] or [-1]] = True
            yield torch.from_numpy(np.stack(rows)), torch.from_numpy(mask)


def loss(layers, rows, right):
    """`PlacingNetwork.score_tokens` and `rate_stretches`, in a form that has a gradient."""
    here = torch.nn.functional.pad(layers[0](rows).relu(), (0, 0, 1, 1))
    window = torch.cat([here[:, :-2], here[:, 1:-1], here[:, 2:]], 2)
    inside, starts, ends = layers[2](layers[1](window).relu()).unbind(2)
    running = inside.cumsum(1)
    totals = (starts + inside - running)[:, :, None] + (ends + running)[:, None]
    totals = torch.nn.functional.pad((totals + backwards(rows.shape[1])).flatten(1), (0, 1))
    return (totals.logsumexp(1) - totals.masked_fill(~right, -1e4).logsumexp(1)).sum() / BATCH


@cache
def backwards(length):
    return torch.full((length, length), -1e4).tril(-1)


def fit(cases):
    torch.manual_seed(0)
    data, chooser = list(batches(cases)), random.Random(0)
    shapes = [
        (data[0][0].shape[2], TOKEN_WIDTH),
        (3 * TOKEN_WIDTH, WINDOW_WIDTH),
        (WINDOW_WIDTH, 3),
    ]
    layers = torch.nn.ModuleList(torch.nn.Linear(*shape) for shape in shapes)
    optimiser = torch.optim.AdamW(layers.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.005, EPOCHS * len(data))
    for _ in range(EPOCHS):
        for rows, right in chooser.sample(data, len(data)):
            optimiser.zero_grad()
            loss(layers, rows, right).backward()
            optimiser.step()
            schedule.step()
    return PlacingNetwork(*(torch.vstack([n.weight.T, n.bias]).detach().numpy() for n in layers))


def second_case(case, first):
    scores = first.score_tokens(case.features, case.queries)
    return case._replace(features=add_habits(case.pairs, case.queries, case.features, scores))


def save(networks, path):
    rounded = [[layer.astype(float).round(3).tolist() for layer in net] for net in networks]
    write_file(path, msgspec.json.encode(rounded) + b"\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("massive_dir", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--without", choices=ENGLISH_TO, help="leave this language out")
    arguments = parser.parse_args()
    cases = list(all_cases(arguments.massive_dir, open_embedder(), arguments.without))
    first = fit(cases)
    save([first, fit([second_case(case, first) for case in cases])], arguments.out)


if __name__ == "__main__":
    main()
