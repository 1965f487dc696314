"""Transfer by projection: the plain sentence is translated, then each span is placed on it."""

import dataclasses
import logging
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from math import prod
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from slu_port.core.corpus import Corpus
from slu_port.core.languages import language_tag
from slu_port.core.rows import Origin, Row
from slu_port.formats.values import with_canonical_values
from slu_port.lang.identifying import check_language
from slu_port.transfer.alignment import MAX_WORDS, Floats
from slu_port.transfer.evidence import (
    Query,
    compute_habit_features,
    compute_meaning_features,
    compute_text_features,
    list_queries,
)
from slu_port.transfer.order import check_order
from slu_port.transfer.outcomes import Outcome, best_row, count_outcomes, drop_labels, place_spans
from slu_port.transfer.placing import (
    Stretch,
    choose_stretches,
    load_networks,
    rate_stretches,
    rate_tokens,
)
from slu_port.transfer.sentences import Bitext
from slu_port.transfer.settings import TransferSettings
from slu_port.transfer.values import apply_value_policies, project_resources

if TYPE_CHECKING:
    from slu_port.models.neural.encoder import Encoder

_log = logging.getLogger(__name__)

# A doubtful place is more often right than no place.
_ABSENCE_WEIGHT = 0.5


def project_corpus(
    corpus: Corpus,
    translations: Sequence[str],
    source: str,
    target: str,
    settings: TransferSettings,
) -> Corpus:
    """Put the corpus's labels on its translations, one for each utterance and in the same order."""
    language = language_tag(target)
    check_language(corpus.texts, source, corpus.place(0))
    check_language(translations, target, "the translations")
    outcomes = project_rows(corpus, translations, language, settings)
    rows, counts = list(filter(None, map(best_row, outcomes))), count_outcomes(outcomes)
    counts.warn_of_vanished(f"{source} to {target}")
    _log.info("%s", counts.summary())
    utterances = tuple(row.utterance for row in rows)
    resources = project_resources(corpus, rows, settings)
    return dataclasses.replace(
        corpus, utterances=utterances, language=language, resources=resources, places=()
    )


def project_rows(
    corpus: Corpus, translations: Sequence[str], language: str, settings: TransferSettings
) -> list[Outcome]:
    """Give the outcome of each utterance, once the translations are seen to be in its order."""
    settings.check_labels(corpus)
    encoder = open_embedder() if settings.embeddings else None
    check_order(corpus, translations, encoder)
    sources = with_canonical_values(corpus, corpus.resources)
    blanks = [Row(each, language, Origin.TABLE, each) for each in sources]
    placed = transfer_by_projection(blanks, translations, embeddings=encoder is not None)
    return apply_value_policies([[row] for row in placed], settings, language)


def transfer_by_projection(
    blanks: Sequence[Row],
    translations: Sequence[str],
    *,
    glosses: Mapping[str, str] | None = None,
    embeddings: bool = False,
    labelled: Sequence[int] | None = None,
) -> list[Row]:
    """Place the spans of the rows at the `labelled` positions, or of all. All teach the aligner.

    `glosses` holds translations of the spans' own texts.
    """
    given = zip(blanks, translations, strict=True)
    pairs = [Bitext.of(blank.original, text, glosses or {}) for blank, text in given]
    indices = range(len(blanks)) if labelled is None else labelled
    wanted = [index for index in indices if is_placeable(pairs[index])]
    stretches = dict(_place(pairs, wanted, embeddings)) if wanted else {}
    rows = (place_stretches(blanks[i], pairs[i], stretches.get(i, ())) for i in indices)
    # A lost span's words may still be there, and would be learned as no concept.
    return [drop_labels(row, row.text, row.fault) if row.fault else row for row in rows]


def is_placeable(pair: Bitext) -> bool:
    """Whether there is a span to place, and a translation of a size that can be aligned."""
    return bool(pair.source.chunks and pair.target.tokens) and not _is_too_long(pair)


def place_stretches(blank: Row, pair: Bitext, stretches: Sequence[Stretch | None]) -> Row:
    """Put the source's spans at these stretches of its translation, one for each of its chunks."""
    (source, target, _), spans = pair, blank.original.spans
    if not target.tokens:
        return drop_labels(blank, target.text, "sentence not translated")
    if spans and _is_too_long(pair):
        return drop_labels(blank, target.text, "too long to align")
    ends = [span.end for span in spans]
    places = {
        bisect_right(ends, source.tokens[chunk.first].start): (
            target.tokens[stretch.start].start,
            target.tokens[stretch.end - 1].end,
        )
        for chunk, stretch in zip(source.chunks, stretches, strict=True)
        if stretch
    }
    trust = prod(stretch.chance if stretch else 0.5 for stretch in stretches)
    row = place_spans(blank, target.text, places, "projection", round(trust, 3))
    return replace(row, fault="span not found") if len(places) < len(spans) else row


def open_embedder() -> "Encoder | None":
    """The default encoder, with which the weights were fitted, if it can be had."""
    from slu_port.models.neural.encoder import open_encoder, why_no_encoder

    if problem := why_no_encoder():
        # The user did not ask for this model, so being offline must not stop the job.
        _log.warning("Projecting without the encoder, which is less accurate: %s", problem)
        return None
    return open_encoder()


def with_habits(
    pairs: Sequence[Bitext], queries: Sequence[Query], features: Floats, scores: Floats
) -> Floats:
    """The second network's input: the first one's, and what follows from its scores."""
    first = np.concatenate([rate_tokens(rate_stretches(scores[q.rows])) for q in queries])
    return np.hstack([features, compute_habit_features(pairs, queries, first)])


def _place(
    pairs: Sequence[Bitext], wanted: Sequence[int], embeddings: bool
) -> Iterator[tuple[int, list[Stretch | None]]]:
    first, second = load_networks()
    queries = list_queries(pairs, wanted)
    meaning = compute_meaning_features(pairs, wanted, open_embedder() if embeddings else None)
    features = np.hstack([compute_text_features(pairs, wanted), meaning])
    features = with_habits(pairs, queries, features, first.score_tokens(features, queries))
    scores = second.score_tokens(features, queries)
    for index, group in groupby(queries, lambda query: query.pair):
        yield (
            index,
            choose_stretches(
                [rate_stretches(scores[query.rows]) for query in group], _ABSENCE_WEIGHT
            ),
        )


def _is_too_long(pair: Bitext) -> bool:
    return max(len(pair.source.tokens), len(pair.target.tokens)) > MAX_WORDS
