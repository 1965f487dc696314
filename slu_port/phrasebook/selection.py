"""Choosing the example for one phrase.

An example is rated by its keywords' classes and dependencies, and by how its wording differs.
The best are filled in, and the translation that most of them agree with wins.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import combinations, islice
from typing import NamedTuple

import msgspec
from rapidfuzz.distance import Indel

from slu_port.lang.tokens import spoken_words, tokenize
from slu_port.lang.words import FILLERS, INFINITIVE_MARKERS
from slu_port.phrasebook.clustering import KeywordClasses, Scoring, Thesaurus, find_classes
from slu_port.phrasebook.examples import Example
from slu_port.phrasebook.phrases import Keyword, Phrase, drop_keywords
from slu_port.phrasebook.substitution import Substituter, Substitution

_MAX_COMPARED = 12

Wording = frozenset[tuple[int, str]]
_Fits = dict[tuple[int, str, str], float]
"""How well one input's keyword at a position fits each lemma and kind, so each is rated once."""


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
    """Finds examples by words or by thesaurus classes, which hold the fine ones at any setting."""

    def __init__(self, examples: Sequence[Example], thesaurus: Thesaurus) -> None:
        self._examples = examples
        self._by_words: dict[str, list[Example]] = defaultdict(list)
        self._by_keyword: dict[tuple[int, int, str], list[int]] = defaultdict(list)
        for number, example in enumerate(examples):
            self._by_words[example.source.bare_text].append(example)
            keywords = example.source.keywords
            for at, (keyword, slot) in enumerate(zip(keywords, example.slots, strict=True)):
                for key in _list_index_keys(
                    keyword, find_classes(thesaurus, keyword) if slot else ()
                ):
                    self._by_keyword[len(keywords), at, key].append(number)

    def find_same_words(self, phrase: Phrase) -> list[Example]:
        """Find the examples that say just what the phrase says."""
        return [e for e in self._by_words.get(phrase.bare_text, ()) if e.reads_like(phrase)]

    def find_candidates(
        self, keywords: Sequence[Keyword], classes: KeywordClasses
    ) -> list[Example]:
        """Find the examples that have, in each place, the same word or one of its class."""
        places = [
            [
                self._by_keyword.get((len(keywords), at, key), ())
                for key in _list_index_keys(k, classes.of(k))
            ]
            for at, k in enumerate(keywords)
        ]
        found: set[int] | None = None
        for lists in sorted(places, key=lambda lists: sum(map(len, lists))):
            found = set().union(*(lists if found is None else map(found.intersection, lists)))
            if not found:
                break
        return [self._examples[number] for number in sorted(found or ())]


def _list_index_keys(keyword: Keyword, classes: Sequence[str]) -> set[str]:
    return {keyword.form, keyword.lemma, *(f"[{name}]" for name in classes)}


class WordingScores(msgspec.Struct, frozen=True):
    """How much it matters that an input's articles, auxiliaries and fillers are not the example's.

    `kept` has, for each difference, how alike the translations of examples that differ so are.
    """

    kept: dict[str, float]
    fillers: tuple[str, ...] = ("ART", "INTJ", "PART")
    """The words, or whole tags, that an input may add or leave out."""
    swaps_articles: bool = True
    """Whether `a` may stand for `the` with no example that translates them alike."""
    kept_by_filler: float = 0.85
    kept_by_others: float = 0.4
    """`can` or `was` or `sorry` changes the meaning, unless examples say that it does not."""

    @classmethod
    def learn(cls, examples: Iterable[Example], language: str) -> "WordingScores":
        """Learn from examples with the same keywords. A default counts as one such pair."""
        markers = (f"PART {word}" for word in INFINITIVE_MARKERS.get(language, ()))
        interjections = (f"INTJ {word}" for word in FILLERS.get(language, ()))
        unlearned = cls({}, ("ART", *markers, *interjections), swaps_articles=False)
        likeness: dict[tuple[str, ...], list[float]] = defaultdict(list)
        for group in group_by_keywords(examples):
            said: dict[Wording, list[str]] = defaultdict(list)
            for example in group:
                text = " ".join(spoken_words(example.translation))
                said[example.source.place_wording()].append(text)
            for one, other in combinations(islice(said, _MAX_COMPARED), 2):
                words = _list_differences(one, other)
                if unlearned._are_fillers(words):
                    alike = Indel.normalized_similarity(said[one][-1], said[other][-1]) ** 2
                else:  # two letters can tell `is` from `was`
                    alike = not set(said[one]).isdisjoint(said[other])
                likeness[words].append(alike)
        kept = {
            "|".join(words): round((sum(seen) + unlearned._guess_score(words)) / (len(seen) + 1), 2)
            for words, seen in likeness.items()
        }
        return msgspec.structs.replace(unlearned, kept=kept)

    def score(self, one: Wording, other: Wording) -> float:
        """Rate from 0 to 1 how much of a translation is likely to hold for both wordings."""
        words = _list_differences(one, other)
        if _moves_auxiliary(one, other):  # `i can pay` is not `could i pay`
            return self._guess_score(words)
        return self.kept.get("|".join(words), self._guess_score(words))

    def _are_fillers(self, words: Sequence[str]) -> bool:
        if not self.swaps_articles and {"ART Def", "ART Ind"} <= set(words):
            return False
        return all(w in self.fillers or w.partition(" ")[0] in self.fillers for w in words)

    def _guess_score(self, words: Sequence[str]) -> float:
        if self._are_fillers(words):
            return self.kept_by_filler ** len(words)
        others = max(1, sum(not self._are_fillers([word]) for word in words))
        return self.kept_by_others**others * self.kept_by_filler ** (len(words) - others)


def group_by_keywords(examples: Iterable[Example]) -> list[list[Example]]:
    """Group the examples that differ only in wording."""
    groups: dict[tuple[str, ...], list[Example]] = defaultdict(list)
    for example in examples:
        forms = [keyword.form for keyword in example.source.keywords] or [example.source.bare_text]
        groups[example.source.marks or ".", *forms].append(example)
    return list(groups.values())


def _list_differences(one: Wording, other: Wording) -> tuple[str, ...]:
    return tuple(sorted(word for _, word in one ^ other))


def _moves_auxiliary(one: Wording, other: Wording) -> bool:
    first, second = ({at for at, word in side if word.startswith("AUX")} for side in (one, other))
    return bool(first - second and second - first)


class _Candidate(NamedTuple):
    score: float
    example: Example
    keywords: Sequence[Keyword]
    dropped: list[str]


@dataclass(frozen=True)
class Selector:
    """Rates the examples for a phrase, and rewrites the best one's translation."""

    index: ExampleIndex
    classes: KeywordClasses
    wordings: WordingScores
    substituter: Substituter
    scoring: Scoring
    sure_words: frozenset[str] | None = None
    """For speech, the words that the recognizer was sure of. Any other may be a stray."""

    def select(self, phrase: Phrase) -> Match | None:
        """Find the best match whatever its score, or None if no example has such keywords."""
        if same := self.index.find_same_words(phrase):
            return self._choose_approved(same)
        if not 0 < len(phrase.keywords) <= self.scoring.most_keywords:
            return None
        candidates = (
            c for reading in self._list_readings(phrase) for c in self._rate_examples(*reading)
        )
        best = nlargest(self.scoring.most_filled, candidates, key=lambda candidate: candidate.score)
        matches = filter(None, map(self._fill_example, best))
        voters = nlargest(self.scoring.most_voters, matches, key=lambda match: match.score)
        if not voters:
            return None
        support = _measure_support([(match.translation, match.score**2) for match in voters])
        return max(voters, key=lambda match: match.score * support[match.translation])

    def simplify(self, example: Example) -> str:
        """Write the simplified expression: the keywords, each as its class if it may change."""
        words = (
            f"[{names[0]}]" if slot and (names := self.classes.of(keyword)) else keyword.form
            for keyword, slot in zip(example.source.keywords, example.slots, strict=True)
        )
        return " ".join(words) or example.source.bare_text

    def _choose_approved(self, examples: Sequence[Example]) -> Match:
        counts = Counter(example.translation for example in examples)
        support = _measure_support(counts.most_common(self.scoring.most_filled))
        best = max(examples, key=lambda example: support.get(example.translation, 0))
        text = best.translation
        return Match(text, 1.0, self.simplify(best), best.source.text, text, [], [])

    def _list_readings(self, phrase: Phrase) -> Iterator[tuple[Phrase, list[str]]]:
        """List the phrase as it is, without each stray keyword, and without them all."""
        yield phrase, []
        if self.sure_words is None:
            return
        strays = [
            at
            for at in self.classes.find_strays(phrase.keywords)
            if self.sure_words.isdisjoint(t.word for t in tokenize(phrase.keywords[at].text))
        ]
        for dropped in [[at] for at in strays] + [strays] * (len(strays) > 1):
            if len(dropped) * self.scoring.keywords_per_drop <= len(phrase.keywords):
                rest = msgspec.structs.replace(
                    phrase, keywords=drop_keywords(phrase.keywords, dropped)
                )
                yield rest, [phrase.keywords[at].text for at in dropped]

    def _rate_examples(self, phrase: Phrase, dropped: list[str]) -> Iterator[_Candidate]:
        """Rate each example that has such keywords, by those and by its wording."""
        wording, fits = phrase.place_wording(), _Fits()
        for example in self.index.find_candidates(phrase.keywords, self.classes):
            if example.reads_like(phrase) and (score := self._rate_keywords(example, phrase, fits)):
                score *= self.wordings.score(wording, example.source.place_wording())
                score *= self.scoring.inexact * self.scoring.dropped ** len(dropped)
                yield _Candidate(score, example, phrase.keywords, dropped)

    def _rate_keywords(self, example: Example, phrase: Phrase, fits: _Fits) -> float:
        score = 1.0
        for at, (old, new) in enumerate(zip(example.source.keywords, phrase.keywords, strict=True)):
            if old.form != new.form:
                if (key := (at, old.lemma, old.kind)) not in fits:
                    fits[key] = self.classes.rate_fit(old, new)
                score *= fits[key]
            if old.head != new.head:
                score *= self.scoring.other_head
        return score

    def _fill_example(self, candidate: _Candidate) -> Match | None:
        example = candidate.example
        if (filled := self.substituter.fill(example, candidate.keywords)) is None:
            return None
        return Match(
            filled.text,
            round(candidate.score * filled.trust, 4),
            self.simplify(example),
            example.source.text,
            example.translation,
            filled.substitutions,
            candidate.dropped,
        )


def _measure_support(votes: Sequence[tuple[str, float]]) -> dict[str, float]:
    """Measure each translation's mean likeness to all of them, so that an odd one loses."""
    total = sum(weight for _, weight in votes) or 1
    return {
        text: sum(w * Indel.normalized_similarity(text, other) for other, w in votes) / total
        for text, _ in votes
    }
