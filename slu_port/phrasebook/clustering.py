"""Fine keyword clustering (Wakita, Matsui and Sagisaka, section 3.2)."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec

from slu_port.phrasebook.dependencies import Dependencies
from slu_port.phrasebook.settings import PhrasebookSettings
from slu_port.phrasebook.thesaurus import Thesaurus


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
