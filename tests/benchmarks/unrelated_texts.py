"""What the sentences of `UNRELATED_TEXTS` are worth to the neural model's off-topic measure."""

import random
from pathlib import Path
from unittest.mock import patch

import numpy as np
import typer

from slu_port import open_encoder, read_corpus
from slu_port.core.rows import group_rows, make_given_rows
from slu_port.models.learner import name_frames
from slu_port.models.topic import SAME_LANGUAGE, Topic, TopicRow, fit_vector_topic

FIT = Topic.fit
VARIANTS = {
    "with": FIT,
    # At a share of one the limit is the usual held-out row, so unrelated text has no say.
    "without": lambda *given: FIT(*given[:-1], 1.0),
    "zero in their place": lambda held_out, _, *rest: FIT(held_out, np.zeros((1, 2)), *rest),
}


def main(train: Path, on_topic: Path, off_topic: Path, seeds: int = 3):
    """Print the flagged shares of both files. Each seed samples nine tenths of TRAIN."""
    groups, embed = group_rows(make_given_rows(read_corpus(train), "und")), open_encoder().sentences
    rows = [
        [TopicRow(each.rows[0].text, each.rows[0].utterance.intent, frame)]
        for each, frame in zip(groups, name_frames(groups), strict=True)
    ]
    asked = [embed(read_corpus(path).texts) for path in (on_topic, off_topic)]
    for name, fit in VARIANTS.items():
        for seed in range(seeds):
            sample = random.Random(seed).sample(rows, len(rows) * 9 // 10)
            with patch.object(Topic, "fit", fit):
                neighbours, topic = fit_vector_topic(embed, sample, SAME_LANGUAGE)
            shares = (np.mean(topic.flag(neighbours.measure(each))) for each in asked)
            print(name, seed, *(f"{share:.1%}" for share in shares), sep="\t")


if __name__ == "__main__":
    typer.run(main)
