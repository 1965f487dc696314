"""Benchmark inputs of any size, from MASSIVE."""

import random
from functools import cache

import msgspec

from slu_port.core.corpus import Corpus
from slu_port.core.utterance import Segment
from slu_port.reading import read_corpus

MASSIVE_ROWS = 11_514
FR_ES_ROUTES = [
    "apertium:fr-es",
    "apertium:fra-cat+cat-spa",
    "apertium:fra-oci+oc-es",
    "apertium:fra-cat+cat-por+pt-es",
    "apertium:fra-cat+cat-ita+ita-spa",
]


@cache
def massive(massive_dir, locale, partition, rows=None):
    """A seeded sample of `rows`; past the partition's size, new distinct utterances are added."""
    corpus = read_corpus(massive_dir / f"{locale}.jsonl", partition=partition)
    chooser = random.Random(0)
    utterances = chooser.sample(corpus.utterances, min(rows or len(corpus), len(corpus)))
    if rows and rows > len(corpus):
        utterances += _recombined(utterances, rows - len(corpus), chooser)
    return Corpus(tuple(utterances), corpus.language)


@cache
def ported(massive_dir, rows, paper=False):
    """French train rows in Spanish, as `Ported` by route."""
    from slu_port.transfer.corpus import transfer_corpus
    from slu_port.transfer.settings import TransferSettings
    from slu_port.translators.registry import open_translators
    from tests.transfer.fakes import Ported

    settings = TransferSettings.paper() if paper else TransferSettings()
    translators = open_translators(FR_ES_ROUTES, "fr", "es")
    corpus = massive(massive_dir, "fr-FR", "train", rows)
    table = transfer_corpus(corpus, translators, "fr", "es", settings)
    return {each.name: Ported.of(table, each.name) for each in translators}


def _recombined(utterances, count, chooser):
    """Utterances with each value swapped for another of its label."""
    values = {}
    for utterance in utterances:
        for span in utterance.spans:
            values.setdefault(span.label, []).append(utterance.surface(span))
    frames = [utterance for utterance in utterances if utterance.spans]
    seen, made = {utterance.text for utterance in utterances}, []
    while len(made) < count:
        frame = chooser.choice(frames)
        row = frame.with_segments(
            Segment(chooser.choice(values[span.label]) if span else text, span)
            for text, span in frame.segments()
        )
        if row.text not in seen:
            seen.add(row.text)
            made.append(msgspec.structs.replace(row, id=f"made-{len(made)}"))
    return made
