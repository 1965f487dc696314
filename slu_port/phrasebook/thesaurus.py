"""The initial classes of words."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from slu_port.core.errors import CorpusError, SettingsError
from slu_port.core.files import StrPath
from slu_port.core.languages import base_language
from slu_port.core.tokens import normalise
from slu_port.formats.tables.table import read_table
from slu_port.phrasebook import wordnet

Thesaurus = Mapping[str, tuple[str, ...]]
"""Each lemma's classes, the likeliest first."""

_ALIASES = {"word": ("lemma", "keyword", "term"), "class": ("category", "group")}


def read_thesaurus(path: StrPath | None, language: str) -> Thesaurus:
    """A table with `word` and `class` columns, a WordNet folder, or the installed WordNet."""
    if path is not None:
        return wordnet.read_wordnet(Path(path)) if Path(path).is_dir() else _read_table(path)
    if base_language(language) != "en":
        raise SettingsError(
            f"WordNet is English; for {language}, give --thesaurus a table with the columns "
            "word and class"
        )
    return wordnet.read_wordnet(wordnet.DEBIAN_FOLDER)


def restricted(thesaurus: Thesaurus, lemmas: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """The classes of these words. A compound that is not listed takes those of its last word."""
    found = {w: thesaurus.get(w) or thesaurus.get(w.rpartition(" ")[2]) for w in sorted(lemmas)}
    return {word: classes for word, classes in found.items() if classes}


def _read_table(path: StrPath) -> Thesaurus:
    classes: dict[str, dict[str, None]] = defaultdict(dict)
    for row in read_table(path, ("word", "class"), aliases=_ALIASES):
        word, name = (" ".join(normalise(row[column]).split()) for column in ("word", "class"))
        if not (word and name):
            raise CorpusError(f"{row.place}: an empty cell; give each row a word and its class")
        classes[word][name] = None
    return {word: tuple(names) for word, names in classes.items()}
