"""The other direction: the spans of a parsed translation, put back on the user's own input."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from slu_port.core.utterance import Utterance
from slu_port.transfer.alignment import Lexicon, align_with, learn_lexicon
from slu_port.transfer.grid import Links
from slu_port.transfer.likeness import Floats
from slu_port.transfer.placing.evidence import Bitext
from slu_port.transfer.placing.stretches import Stretch, choose, stretch_chances
from slu_port.transfer.projection import is_placeable, placed_outcome
from slu_port.transfer.sentences import LONG_STEMS, Sentence

# A token belongs to a span when its links to the span's words are stronger than this.
_MIN_LINK = 0.4
_SHARPNESS = 10


def learn_back_lexicon(source_texts: Sequence[str], target_texts: Sequence[str]) -> Lexicon:
    """What `put_back` needs, from sentences in the model's language and in the input's."""
    pairs = zip(source_texts, target_texts, strict=True)
    return learn_lexicon([(_words(Sentence.plain(s)), _words(Sentence.plain(t))) for s, t in pairs])


def put_back(
    inputs: Sequence[Utterance], parsed: Sequence[Utterance], lexicon: Lexicon | None = None
) -> list[Utterance]:
    """Each input with the intent and spans of its parsed translation. No input affects another.

    Without a lexicon, only word order and the likeness of words are known.
    """
    pairs = [Bitext.of(row, given.text, {}) for row, given in zip(parsed, inputs, strict=True)]
    words = [(_words(pair.source), _words(pair.target)) for pair in pairs]
    results = []
    for given, row, pair, links in zip(
        inputs, parsed, pairs, align_with(lexicon or Lexicon(), words), strict=True
    ):
        stretches = _stretches(pair, links) if is_placeable(pair) else []
        versions = placed_outcome(row, pair, stretches).versions
        spans = versions[0].row.spans if versions else ()
        results.append(replace(row, id=given.id, text=given.text, spans=spans))
    return results


def _words(sentence: Sentence) -> list[str]:
    return LONG_STEMS.words(sentence)[0]


def _stretches(pair: Bitext, links: Links) -> list[Stretch | None]:
    rows, columns = (LONG_STEMS.words(sentence)[1] for sentence in (pair.source, pair.target))
    ties = np.mean(links, axis=0)[np.ix_(rows, columns)]
    chances = [_chances(ties[chunk.first : chunk.stop].sum(0)) for chunk in pair.source.chunks]
    # The parser found the concept, so it is put somewhere even when the links are weak.
    return choose(chances, absence_weight=0)


def _chances(ties: Floats) -> Floats:
    scores = np.zeros((len(ties), 3))
    scores[:, 0] = _SHARPNESS * (ties.clip(0, 1) - _MIN_LINK)
    return stretch_chances(scores)
