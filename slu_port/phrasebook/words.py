"""Parsed words, in the terms of Universal Dependencies."""

from collections.abc import Callable, Sequence

import msgspec

NO_HEAD = -1


class Word(msgspec.Struct, frozen=True, gc=False):
    """`head` is an index among the text's words, and `features` is as in CoNLL-U."""

    form: str
    lemma: str
    pos: str
    head: int = NO_HEAD
    relation: str = ""
    features: str = ""

    def feature(self, name: str) -> str:
        """The value of one feature, or an empty string."""
        return f"|{self.features}".partition(f"|{name}=")[2].partition("|")[0]


Parse = Sequence[Word]
DependencyParser = Callable[[Sequence[str]], list[Parse]]
"""Gives the words of each text."""
