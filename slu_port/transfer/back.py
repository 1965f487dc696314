"""The other direction: the spans of a parsed translation, put back on the user's own input."""

from collections.abc import Sequence

import msgspec
import numpy as np
from msgspec.structs import replace

from slu_port.core.utterance import Utterance
from slu_port.transfer.alignment import Floats, Lexicon, Pair, WordLinks, align_with, learn_lexicon
from slu_port.transfer.placing import Stretch, choose_stretches, rate_stretches
from slu_port.transfer.projection import is_placeable, placed_outcome
from slu_port.transfer.sentences import LONG_STEMS, Bitext, Sentence, View


class Placement(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How links place a span. Defaults serve saved folders that record none."""

    min_link: float = 0.4
    """A token belongs to a span when its links to the span's words are stronger than this."""
    sharpness: float = 10
    view: View = LONG_STEMS


_NEW = Placement()


def learn_back_lexicon(source_texts: Sequence[str], target_texts: Sequence[str]) -> Lexicon:
    """What `put_back` needs, from sentences in the model's language and in the input's."""
    pairs = zip(source_texts, target_texts, strict=True)
    return learn_lexicon([_words(Sentence.plain(s), Sentence.plain(t), _NEW) for s, t in pairs])


def put_back(
    inputs: Sequence[Utterance],
    parsed: Sequence[Utterance],
    lexicon: Lexicon | None = None,
    rules: Placement = _NEW,
) -> list[Utterance]:
    """Each input with the intent and spans of its parsed translation. No input affects another.

    Without a lexicon, only word order and the likeness of words are known.
    """
    pairs = [Bitext.of(row, given.text, {}) for row, given in zip(parsed, inputs, strict=True)]
    words = [_words(pair.source, pair.target, rules) for pair in pairs]
    results = []
    for given, row, pair, links in zip(
        inputs, parsed, pairs, align_with(lexicon or Lexicon(), words), strict=True
    ):
        stretches = _stretches(pair, links, rules) if is_placeable(pair) else []
        versions = placed_outcome(row, pair, stretches).versions
        spans = versions[0].row.spans if versions else ()
        results.append(replace(row, id=given.id, text=given.text, spans=spans))
    return results


def _words(source: Sentence, target: Sentence, rules: Placement) -> Pair:
    return rules.view.words(source)[0], rules.view.words(target)[0]


def _stretches(pair: Bitext, links: WordLinks, rules: Placement) -> list[Stretch | None]:
    rows, columns = (rules.view.words(sentence)[1] for sentence in (pair.source, pair.target))
    ties = np.mean(links, axis=0)[np.ix_(rows, columns)]
    chances = [
        _chances(ties[chunk.first : chunk.stop].sum(0), rules) for chunk in pair.source.chunks
    ]
    # The parser found the concept, so it is put somewhere even when the links are weak.
    return choose_stretches(chances, absence_weight=0)


def _chances(ties: Floats, rules: Placement) -> Floats:
    scores = np.zeros((len(ties), 3))
    scores[:, 0] = rules.sharpness * (ties.clip(0, 1) - rules.min_link)
    return rate_stretches(scores)
