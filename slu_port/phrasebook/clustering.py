"""Fine keyword clustering (Wakita, Matsui and Sagisaka, section 3.2), and what classes allow."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import msgspec
from scipy import sparse

from slu_port.phrasebook.keywords import IN_THESAURUS, Keyword, Kind
from slu_port.phrasebook.parsing import NO_HEAD
from slu_port.phrasebook.scoring import Scoring
from slu_port.phrasebook.thesaurus import Thesaurus

Shares = dict[str, float]
"""R(w, z) of one word w: the share of its occurrences with each modifier z."""

_DROPPABLE = (Kind.NOUN, Kind.ADJECTIVE, Kind.PREDICATE)


class PhrasebookSettings(msgspec.Struct, frozen=True, kw_only=True):
    """`class_threshold` and `word_threshold` are those of the paper's conditions 1 and 2."""

    fine_clustering: bool = True
    """False keeps the thesaurus's classes as they are."""
    class_threshold: float = 0.05
    word_threshold: float = 0.05
    min_score: float = 0.45
    """A translation that scores less is declined."""

    def thresholds(self) -> str:
        """For messages."""
        return (
            f"class threshold {self.class_threshold:g}, word threshold {self.word_threshold:g}, "
            f"minimum score {self.min_score:g}"
        )


class Dependencies(msgspec.Struct, frozen=True):
    """A word's modifiers are the keywords that a dependency joins to it, in either direction."""

    shares: dict[str, Shares]

    @classmethod
    def count(cls, sentences: Iterable[Sequence[Keyword]]) -> "Dependencies":
        """From each example's keywords. A word that never has a modifier is left out."""
        occurrences: Counter[str] = Counter()
        pairs: dict[str, Counter[str]] = defaultdict(Counter)
        for keywords in sentences:
            occurrences.update(keyword.lemma for keyword in keywords)
            for keyword, modifiers in zip(keywords, modifiers_of(keywords), strict=True):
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
    """All numbers count as one modifier, and so do all names."""
    return f"[{keyword.kind}]" if keyword.kind in (Kind.NUMBER, Kind.NAME) else keyword.lemma


def modifiers_of(keywords: Sequence[Keyword]) -> list[set[str]]:
    """Each keyword's modifiers in one sentence."""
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
    pull = {name: _pulls(words, dependencies) for name, words in initial.items()}
    homes = {
        word: _home(word, thesaurus[word], pull) for words in initial.values() for word in words
    }
    return [
        _refine(name, words, homes, dependencies, settings)
        for name, words in sorted(initial.items())
    ]


def fine_thesaurus(thesaurus: Thesaurus, classes: Sequence[WordClass]) -> Thesaurus:
    """One class a word at most. Words that the examples say nothing about go by the thesaurus."""
    judged = {member.word for found in classes for member in found.members}
    kept = {m.word: (found.name,) for found in classes for m in found.members if not m.split}
    alive = set(kept.values())
    for word in thesaurus.keys() - judged:
        if homes := [(name,) for name in thesaurus[word] if (name,) in alive]:
            kept[word] = homes[0]
    return kept


def _pulls(words: Sequence[str], dependencies: Dependencies) -> dict[str, float]:
    """Between the sum of a word's similarities, which favours large classes, and their mean."""
    sums = dependencies.similarities(words).sum(axis=1)
    return dict(zip(words, sums / len(words) ** 0.5, strict=True))


def _home(word: str, names: Sequence[str], pull: dict[str, dict[str, float]]) -> str:
    """The class whose words are most like this one. A rarer sense needs more to win."""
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
        Member(word, own[at] if best else None, best, _why_split(dissolved, best, settings))
        for word, at, best in zip(own, nearest, highest, strict=True)
    ]
    return WordClass(name, average, dissolved, members + moved)


def _why_split(dissolved: bool, best: float, settings: PhrasebookSettings) -> str | None:
    if dissolved:
        return f"condition 1: the class's average is under {settings.class_threshold:g}"
    if best < settings.word_threshold:
        return f"condition 2: its similarity to every other is under {settings.word_threshold:g}"
    return None


class KeywordClasses:
    """The fine classes or, by `settings`, the thesaurus's own."""

    def __init__(
        self,
        thesaurus: Thesaurus,
        dependencies: Dependencies,
        settings: PhrasebookSettings,
        scoring: Scoring,
    ) -> None:
        self.scoring = scoring
        self._dependencies, self._fine = dependencies, settings.fine_clustering
        self.report = cluster(thesaurus, dependencies, settings) if self._fine else []
        self.by_word = fine_thesaurus(thesaurus, self.report) if self._fine else thesaurus
        self._modifiers: dict[str, set[str]] = defaultdict(set)
        for word, names in self.by_word.items():
            for name in names:
                self._modifiers[name].update(dependencies.shares.get(word, ()))

    def of(self, keyword: Keyword) -> tuple[str, ...]:
        """A keyword's classes; see `classes_in`."""
        return classes_in(self.by_word, keyword)

    def fit(self, old: Keyword, new: Keyword) -> float:
        """From 0 to 1, how well `new` can stand where an example has `old`."""
        if (old.kind is Kind.ADJECTIVE) != (new.kind is Kind.ADJECTIVE):
            return 0.0
        if old.kind is new.kind is Kind.NOUN and old.lemma == new.lemma:
            return self.scoring.unknown_fit
        if old.lemma == new.lemma or set(self.of(old)).isdisjoint(self.of(new)):
            return 0.0
        if old.kind is new.kind and new.kind in (Kind.NUMBER, Kind.NAME):
            return 1.0
        if not (self._fine and self._dependencies.shares.keys() >= {old.lemma, new.lemma}):
            return self.scoring.unknown_fit
        similarity = self._dependencies.similarity(old.lemma, new.lemma)
        return self.scoring.least_fit + (1 - self.scoring.least_fit) * min(similarity, 1.0)

    def strays(self, keywords: Sequence[Keyword]) -> list[int]:
        """The droppable keywords that no example joins to any of the others, even by class."""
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


def classes_in(thesaurus: Thesaurus, keyword: Keyword) -> tuple[str, ...]:
    """Numbers are a class of their own, and so are names."""
    listed = thesaurus.get(keyword.lemma, ()) if keyword.kind in IN_THESAURUS else ()
    return (keyword.kind, *listed) if keyword.kind in (Kind.NAME, Kind.NUMBER) else listed
