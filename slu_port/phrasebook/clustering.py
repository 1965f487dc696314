"""Fine keyword clustering (Wakita, Matsui and Sagisaka, section 3.2), and what classes allow."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import msgspec
from scipy import sparse

from slu_port.phrasebook.parsing import NO_HEAD
from slu_port.phrasebook.phrases import IN_THESAURUS, Keyword, WordKind

Thesaurus = Mapping[str, tuple[str, ...]]
"""Each lemma's classes, the likeliest first."""

_DROPPABLE = (WordKind.NOUN, WordKind.ADJECTIVE, WordKind.PREDICATE)


class PhrasebookSettings(msgspec.Struct, frozen=True, kw_only=True):
    """The thresholds. Those for classes and words are the paper's conditions 1 and 2."""

    fine_clustering: bool = True
    """False keeps the thesaurus's classes as they are."""
    class_threshold: float = 0.05
    word_threshold: float = 0.05
    min_score: float = 0.45
    """A translation that scores less is declined."""

    def thresholds(self) -> str:
        """The three thresholds in words, for messages."""
        return (
            f"class threshold {self.class_threshold:g}, word threshold {self.word_threshold:g}, "
            f"minimum score {self.min_score:g}"
        )


class Scoring(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The figures by which a phrasebook rates its examples, which its folder records.

    A share is what remains of a score. The defaults serve saved folders that record none.
    """

    inexact: float = 0.99
    """The highest score of anything but an example's own words."""
    other_head: float = 0.85
    """The share for a keyword that depends on another word than in the example."""
    dropped: float = 0.6
    keywords_per_drop: int = 3
    unknown_fit: float = 0.85
    """The share for a keyword of the right class, of which the examples say nothing more."""
    least_fit: float = 0.7
    doubtful: float = 0.7
    """The share for a name that is guessed at, or a word put in the place of an idiom."""
    most_keywords: int = 60
    """A longer phrase is translated only if an example has its very words."""
    most_filled: int = 30
    most_voters: int = 10
    most_forms: int = 8
    """How many forms of an article or adjective compete, if each has `least_form_share`."""
    least_form_share: float = 0.03
    ending_letters: tuple[int, ...] = (3, 2, 1)
    """The lengths of the endings by which an unseen noun is judged, in turn."""


class Dependencies(msgspec.Struct, frozen=True):
    """Each word's modifiers: the keywords that a dependency joins to it, in either direction."""

    shares: dict[str, dict[str, float]]
    """The paper's R(w, z): the share of the word w's occurrences that have the modifier z."""

    @classmethod
    def count(cls, sentences: Iterable[Sequence[Keyword]]) -> "Dependencies":
        """Count modifiers in each example's keywords. A word that never has one is left out."""
        occurrences: Counter[str] = Counter()
        pairs: dict[str, Counter[str]] = defaultdict(Counter)
        for keywords in sentences:
            occurrences.update(keyword.lemma for keyword in keywords)
            for keyword, modifiers in zip(keywords, find_modifiers(keywords), strict=True):
                for modifier in sorted(modifiers):
                    pairs[keyword.lemma][modifier] += 1
        return cls({w: {z: n / occurrences[w] for z, n in pairs[w].items()} for w in pairs})

    def similarity(self, first: str, second: str) -> float:
        """The product of the two words' sums of R over the modifiers that they share."""
        one, other = self.shares.get(first, {}), self.shares.get(second, {})
        shared = sorted(one.keys() & other.keys())
        return sum(one[z] for z in shared) * sum(other[z] for z in shared)

    def similarities(self, words: Sequence[str]) -> sparse.csr_array:
        """`similarity` for all pairs of these words at once, with zeros on the diagonal."""
        columns: dict[str, int] = {}
        cells = [
            (share, row, columns.setdefault(modifier, len(columns)))
            for row, word in enumerate(words)
            for modifier, share in self.shares[word].items()
        ]
        values, *places = zip(*cells, strict=True)
        shares = sparse.csr_array((values, tuple(places)))
        sums = shares @ shares.sign().T
        products = sums * sums.T
        return sparse.csr_array(products - sparse.diags_array(products.diagonal()))


def as_modifier(keyword: Keyword) -> str:
    """A keyword's lemma, except that all numbers are one modifier, and so are all names."""
    return (
        f"[{keyword.kind}]" if keyword.kind in (WordKind.NUMBER, WordKind.NAME) else keyword.lemma
    )


def find_modifiers(keywords: Sequence[Keyword]) -> list[set[str]]:
    """Find each keyword's modifiers in one sentence."""
    modifiers: list[set[str]] = [set() for _ in keywords]
    for keyword, own in zip(keywords, modifiers, strict=True):
        if keyword.head != NO_HEAD:
            own.add(as_modifier(keywords[keyword.head]))
            modifiers[keyword.head].add(as_modifier(keyword))
    return modifiers


class Member(msgspec.Struct, frozen=True, omit_defaults=True):
    """A word of a thesaurus class, the most similar other one, and why it left, if it did."""

    word: str
    nearest: str | None = None
    similarity: float | None = None
    split: str | None = None


class WordClass(msgspec.Struct, frozen=True):
    """The words of one thesaurus class that have modifiers in the examples."""

    name: str
    average: float | None
    """Over the pairs of words that chose this class; None if fewer than two did."""
    dissolved: bool
    members: list[Member]


def cluster(
    thesaurus: Thesaurus, dependencies: Dependencies, settings: PhrasebookSettings
) -> list[WordClass]:
    """Put each word in one of its classes, then apply the paper's two conditions."""
    initial: dict[str, list[str]] = defaultdict(list)
    for word in sorted(thesaurus.keys() & dependencies.shares.keys()):
        for name in thesaurus[word]:
            initial[name].append(word)
    pull = {name: _measure_pulls(words, dependencies) for name, words in initial.items()}
    homes = {
        word: _choose_home(word, thesaurus[word], pull)
        for words in initial.values()
        for word in words
    }
    return [
        _refine(name, words, homes, dependencies, settings)
        for name, words in sorted(initial.items())
    ]


def make_fine_thesaurus(thesaurus: Thesaurus, classes: Sequence[WordClass]) -> Thesaurus:
    """Give each word one class at most. Words that no example has join a surviving one."""
    judged = {member.word for found in classes for member in found.members}
    kept = {m.word: (found.name,) for found in classes for m in found.members if not m.split}
    alive = set(kept.values())
    for word in thesaurus.keys() - judged:
        if homes := [(name,) for name in thesaurus[word] if (name,) in alive]:
            kept[word] = homes[0]
    return kept


def _measure_pulls(words: Sequence[str], dependencies: Dependencies) -> dict[str, float]:
    """Measure how strongly a class draws each of its words.

    That lies between the sum of a word's similarities, which favours large classes, and their mean.
    """
    sums = dependencies.similarities(words).sum(axis=1)
    return dict(zip(words, sums / len(words) ** 0.5, strict=True))


def _choose_home(word: str, names: Sequence[str], pull: dict[str, dict[str, float]]) -> str:
    """Choose the class whose words are most like this one. A rarer sense needs more to win."""
    return max(names, key=lambda name: pull[name][word] / (1 + names.index(name)))


def _refine(
    name: str,
    words: Sequence[str],
    homes: dict[str, str],
    dependencies: Dependencies,
    settings: PhrasebookSettings,
) -> WordClass:
    moved = [Member(w, split=f"belongs in {homes[w]}") for w in words if homes[w] != name]
    own = [word for word in words if homes[word] == name]
    if len(own) < 2:
        return WordClass(name, None, False, [*map(Member, own), *moved])
    matrix = dependencies.similarities(own)
    average = float(matrix.sum()) / (len(own) * (len(own) - 1))
    dissolved = average < settings.class_threshold
    nearest, highest = matrix.argmax(axis=1), matrix.max(axis=1).toarray().ravel().tolist()
    members = [
        Member(word, own[at] if best else None, best, _explain_split(dissolved, best, settings))
        for word, at, best in zip(own, nearest, highest, strict=True)
    ]
    return WordClass(name, average, dissolved, members + moved)


def _explain_split(dissolved: bool, best: float, settings: PhrasebookSettings) -> str | None:
    if dissolved:
        return f"condition 1: the class's average is under {settings.class_threshold:g}"
    if best < settings.word_threshold:
        return f"condition 2: its similarity to every other is under {settings.word_threshold:g}"
    return None


class KeywordClasses:
    """The classes in use, and what they allow: the fine ones, or else the thesaurus's own."""

    def __init__(
        self,
        thesaurus: Thesaurus,
        dependencies: Dependencies,
        settings: PhrasebookSettings,
        scoring: Scoring,
    ) -> None:
        self._scoring = scoring
        self._dependencies, self._fine = dependencies, settings.fine_clustering
        self.report = cluster(thesaurus, dependencies, settings) if self._fine else []
        self.by_word = make_fine_thesaurus(thesaurus, self.report) if self._fine else thesaurus
        self._modifiers: dict[str, set[str]] = defaultdict(set)
        for word, names in self.by_word.items():
            for name in names:
                self._modifiers[name].update(dependencies.shares.get(word, ()))

    def of(self, keyword: Keyword) -> tuple[str, ...]:
        """A keyword's classes; see `find_classes`."""
        return find_classes(self.by_word, keyword)

    def rate_fit(self, old: Keyword, new: Keyword) -> float:
        """Rate from 0 to 1 how well `new` can stand where an example has `old`."""
        if (old.kind is WordKind.ADJECTIVE) != (new.kind is WordKind.ADJECTIVE):
            return 0.0
        if old.kind is new.kind is WordKind.NOUN and old.lemma == new.lemma:
            return self._scoring.unknown_fit
        if old.lemma == new.lemma or set(self.of(old)).isdisjoint(self.of(new)):
            return 0.0
        if old.kind is new.kind and new.kind in (WordKind.NUMBER, WordKind.NAME):
            return 1.0
        if not (self._fine and self._dependencies.shares.keys() >= {old.lemma, new.lemma}):
            return self._scoring.unknown_fit
        similarity = self._dependencies.similarity(old.lemma, new.lemma)
        return self._scoring.least_fit + (1 - self._scoring.least_fit) * min(similarity, 1.0)

    def find_strays(self, keywords: Sequence[Keyword]) -> list[int]:
        """Find the droppable keywords that no example joins to any other, even by class."""
        return [
            at
            for at, keyword in enumerate(keywords)
            if keyword.kind in _DROPPABLE
            and not keyword.text[0].isupper()  # it may be a name that the parser missed
            and not any(
                self._takes(keyword, other) or self._takes(other, keyword)
                for other in (*keywords[:at], *keywords[at + 1 :])
            )
        ]

    def _takes(self, head: Keyword, other: Keyword) -> bool:
        modifier = as_modifier(other)
        return modifier in self._dependencies.shares.get(head.lemma, ()) or any(
            modifier in self._modifiers.get(name, ()) for name in self.of(head)
        )


def find_classes(thesaurus: Thesaurus, keyword: Keyword) -> tuple[str, ...]:
    """Find a keyword's classes in a thesaurus. All numbers are one class, and so are all names."""
    listed = thesaurus.get(keyword.lemma, ()) if keyword.kind in IN_THESAURUS else ()
    return (keyword.kind, *listed) if keyword.kind in (WordKind.NAME, WordKind.NUMBER) else listed
