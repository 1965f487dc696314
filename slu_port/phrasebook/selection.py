"""Choosing the example for one phrase, by its keywords' classes and dependencies."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest
from typing import NamedTuple

import msgspec
from rapidfuzz.distance import Indel

from slu_port.lang.tokens import tokenize
from slu_port.phrasebook.clustering import KeywordClasses, classes_in
from slu_port.phrasebook.examples import Example
from slu_port.phrasebook.keywords import Keyword, without
from slu_port.phrasebook.phrases import Phrase
from slu_port.phrasebook.scoring import Scoring
from slu_port.phrasebook.substitution import Substituter, Substitution
from slu_port.phrasebook.thesaurus import Thesaurus
from slu_port.phrasebook.wording import Wordings


class Match(msgspec.Struct, frozen=True):
    """How one example gave the translation of an input, or of one of its sentences."""

    translation: str
    score: float
    expression: str
    example: str
    example_translation: str
    substitutions: list[Substitution]
    dropped: list[str]


class ExampleIndex:
    """Keyed by the thesaurus's classes, which hold the fine ones under any thresholds."""

    def __init__(self, examples: Sequence[Example], thesaurus: Thesaurus) -> None:
        self._examples = examples
        self._by_words: dict[str, list[Example]] = defaultdict(list)
        self._by_keyword: dict[tuple[int, int, str], list[int]] = defaultdict(list)
        for number, example in enumerate(examples):
            self._by_words[example.source.said].append(example)
            keywords = example.source.keywords
            for at, (keyword, slot) in enumerate(zip(keywords, example.slots, strict=True)):
                for key in _keys(keyword, classes_in(thesaurus, keyword) if slot else ()):
                    self._by_keyword[len(keywords), at, key].append(number)

    def same_words(self, phrase: Phrase) -> list[Example]:
        """The examples that say just what the phrase says."""
        return [e for e in self._by_words.get(phrase.said, ()) if e.reads_like(phrase)]

    def candidates(self, keywords: Sequence[Keyword], classes: KeywordClasses) -> list[Example]:
        """The examples that have, in each place, the same word or one of its thesaurus class."""
        places = [
            [self._by_keyword.get((len(keywords), at, key), ()) for key in _keys(k, classes.of(k))]
            for at, k in enumerate(keywords)
        ]
        found: set[int] | None = None
        for lists in sorted(places, key=lambda lists: sum(map(len, lists))):
            found = set().union(*(lists if found is None else map(found.intersection, lists)))
            if not found:
                break
        return [self._examples[number] for number in sorted(found or ())]


def _keys(keyword: Keyword, classes: Sequence[str]) -> set[str]:
    return {keyword.form, keyword.lemma, *(f"[{name}]" for name in classes)}


class _Candidate(NamedTuple):
    score: float
    example: Example
    keywords: Sequence[Keyword]
    dropped: list[str]


@dataclass(frozen=True)
class Selector:
    """The parts that rate an example and rewrite its translation."""

    index: ExampleIndex
    classes: KeywordClasses
    wordings: Wordings
    substituter: Substituter
    drops_strays: bool = False
    """Whether a stray keyword may be taken for a recognition error."""
    sure_words: frozenset[str] = frozenset()
    """Those that the recognizer was sure of, which are no errors."""

    @property
    def scoring(self) -> Scoring:
        """The phrasebook's."""
        return self.classes.scoring

    def select(self, phrase: Phrase) -> Match | None:
        """The best match whatever its score, or None if no example has such keywords."""
        if same := self.index.same_words(phrase):
            return self._approved(same)
        if not 0 < len(phrase.keywords) <= self.scoring.most_keywords:
            return None
        candidates = (c for reading in self._readings(phrase) for c in self._candidates(*reading))
        best = nlargest(self.scoring.most_filled, candidates, key=lambda candidate: candidate.score)
        matches = filter(None, map(self._match, best))
        voters = nlargest(self.scoring.most_voters, matches, key=lambda match: match.score)
        if not voters:
            return None
        support = _support([(match.translation, match.score**2) for match in voters])
        return max(voters, key=lambda match: match.score * support[match.translation])

    def expression(self, example: Example) -> str:
        """The simplified expression: the keywords, with a class for each that may be replaced."""
        words = (
            f"[{names[0]}]" if slot and (names := self.classes.of(keyword)) else keyword.form
            for keyword, slot in zip(example.source.keywords, example.slots, strict=True)
        )
        return " ".join(words) or example.source.said

    def _approved(self, examples: Sequence[Example]) -> Match:
        counts = Counter(example.translation for example in examples)
        support = _support(counts.most_common(self.scoring.most_filled))
        best = max(examples, key=lambda example: support.get(example.translation, 0))
        text = best.translation
        return Match(text, 1.0, self.expression(best), best.source.text, text, [], [])

    def _readings(self, phrase: Phrase) -> Iterator[tuple[Phrase, list[str]]]:
        """The phrase as it is, without each stray keyword, and without them all."""
        yield phrase, []
        strays = self.classes.strays(phrase.keywords) if self.drops_strays else []
        strays = [at for at in strays if self._is_doubted(phrase.keywords[at])]
        for dropped in [[at] for at in strays] + [strays] * (len(strays) > 1):
            if len(dropped) * self.scoring.keywords_per_drop <= len(phrase.keywords):
                rest = msgspec.structs.replace(phrase, keywords=without(phrase.keywords, dropped))
                yield rest, [phrase.keywords[at].text for at in dropped]

    def _is_doubted(self, keyword: Keyword) -> bool:
        return self.sure_words.isdisjoint(token.word for token in tokenize(keyword.text))

    def _candidates(self, phrase: Phrase, dropped: list[str]) -> Iterator[_Candidate]:
        wording, fits = phrase.placed_wording(), _Fits(self.classes, phrase.keywords)
        for example in self.index.candidates(phrase.keywords, self.classes):
            if example.reads_like(phrase) and (score := fits.score(example)):
                score *= self.wordings.score(wording, example.source.placed_wording())
                score *= self.scoring.inexact * self.scoring.dropped ** len(dropped)
                yield _Candidate(score, example, phrase.keywords, dropped)

    def _match(self, candidate: _Candidate) -> Match | None:
        example = candidate.example
        if (filled := self.substituter.fill(example, candidate.keywords)) is None:
            return None
        return Match(
            filled.text,
            round(candidate.score * filled.trust, 4),
            self.expression(example),
            example.source.text,
            example.translation,
            filled.substitutions,
            candidate.dropped,
        )


class _Fits:
    """Rates examples' keywords against one input's, each pair of words once."""

    def __init__(self, classes: KeywordClasses, keywords: Sequence[Keyword]) -> None:
        self._classes, self._keywords = classes, keywords
        self._known: dict[tuple[int, str, str], float] = {}

    def score(self, example: Example) -> float:
        score = 1.0
        for at, (old, new) in enumerate(zip(example.source.keywords, self._keywords, strict=True)):
            if old.form != new.form:
                if (key := (at, old.lemma, old.kind)) not in self._known:
                    self._known[key] = self._classes.fit(old, new)
                score *= self._known[key]
            if old.head != new.head:
                score *= self._classes.scoring.other_head
        return score


def _support(votes: Sequence[tuple[str, float]]) -> dict[str, float]:
    """Each translation's mean likeness to all of them, so that an odd one loses."""
    total = sum(weight for _, weight in votes) or 1
    return {
        text: sum(w * Indel.normalized_similarity(text, other) for other, w in votes) / total
        for text, _ in votes
    }
