"""What word classes say about an input: which word may replace which, and which is astray."""

from collections import defaultdict
from collections.abc import Sequence

from slu_port.phrasebook.clustering import cluster, fine_thesaurus
from slu_port.phrasebook.dependencies import Dependencies, as_modifier
from slu_port.phrasebook.keywords import IN_THESAURUS, Keyword, Kind
from slu_port.phrasebook.settings import PhrasebookSettings
from slu_port.phrasebook.thesaurus import Thesaurus

_DROPPABLE = (Kind.NOUN, Kind.ADJECTIVE, Kind.PREDICATE)
_UNKNOWN_FIT, _LEAST_FIT = 0.85, 0.7


class KeywordClasses:
    """The fine classes or, by `settings`, the thesaurus's own."""

    def __init__(
        self, thesaurus: Thesaurus, dependencies: Dependencies, settings: PhrasebookSettings
    ) -> None:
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
            return _UNKNOWN_FIT
        if old.lemma == new.lemma or set(self.of(old)).isdisjoint(self.of(new)):
            return 0.0
        if old.kind is new.kind and new.kind in (Kind.NUMBER, Kind.NAME):
            return 1.0
        if not (self._fine and self._dependencies.shares.keys() >= {old.lemma, new.lemma}):
            return _UNKNOWN_FIT
        similarity = self._dependencies.similarity(old.lemma, new.lemma)
        return _LEAST_FIT + (1 - _LEAST_FIT) * min(similarity, 1.0)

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
