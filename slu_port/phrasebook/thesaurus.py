"""The initial classes of words, from a table or from WordNet's database files."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from slu_port.core.errors import CorpusError, MissingDependencyError, SettingsError
from slu_port.core.files import StrPath, read_lines
from slu_port.core.languages import base_language, language_tag
from slu_port.formats.table import read_table
from slu_port.lang.tokens import Spelling

Thesaurus = Mapping[str, tuple[str, ...]]
"""Each lemma's classes, the likeliest first."""

_ALIASES = {"word": ("lemma", "keyword", "term"), "class": ("category", "group")}

DEBIAN_FOLDER = Path("/usr/share/wordnet")
_FILES = ("data.noun", "index.noun", "data.adj", "index.adj")
_MAX_CLASS_SYNSETS = 700  # keeps beverages, dishes and seasonings apart, like the paper's classes
_MAX_SENSES = 3


def read_thesaurus(path: StrPath | None, language: str) -> Thesaurus:
    """Read a table with `word` and `class` columns, a WordNet folder, or the installed WordNet."""
    if path is not None:
        return read_wordnet(Path(path)) if Path(path).is_dir() else _read_table(path, language)
    if base_language(language) != "en":
        raise SettingsError(
            f"WordNet is English; for {language}, give --thesaurus a table with the columns "
            "word and class"
        )
    return read_wordnet(DEBIAN_FOLDER)


def restrict_thesaurus(thesaurus: Thesaurus, lemmas: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Keep these words' classes. A compound that is not listed takes those of its last word."""
    found = {w: thesaurus.get(w) or thesaurus.get(w.rpartition(" ")[2]) for w in sorted(lemmas)}
    return {word: classes for word, classes in found.items() if classes}


def _read_table(path: StrPath, language: str) -> Thesaurus:
    normalise = Spelling.of(language_tag(language)).normalise
    classes: dict[str, dict[str, None]] = defaultdict(dict)
    for row in read_table(path, ("word", "class"), aliases=_ALIASES):
        word, name = (" ".join(normalise(row[column]).split()) for column in ("word", "class"))
        if not (word and name):
            raise CorpusError(f"{row.place}: an empty cell; give each row a word and its class")
        classes[word][name] = None
    return {word: tuple(names) for word, names in classes.items()}


class _Synset(NamedTuple):
    name: str
    is_satellite: bool
    pointers: list[tuple[str, str]]

    def related(self, *symbols: str) -> list[str]:
        return [offset for symbol, offset in self.pointers if symbol in symbols]


def read_wordnet(folder: Path) -> dict[str, tuple[str, ...]]:
    """Read the classes of each noun's and adjective's commonest senses, commonest first."""
    if not all((folder / name).is_file() for name in _FILES):
        raise MissingDependencyError(
            f"{folder}: WordNet is not here; run: sudo apt-get install wordnet-base "
            "(or name WordNet's dict folder, or your own table, with --thesaurus)"
        )
    try:
        return _classify_words(folder)
    except (LookupError, ValueError, RecursionError):
        raise CorpusError(f"{folder}: WordNet's files are damaged; install it again") from None


def _classify_words(folder: Path) -> dict[str, tuple[str, ...]]:
    nouns, adjectives = _read_synsets(folder / "data.noun"), _read_synsets(folder / "data.adj")
    by_part = {"noun": _classify_nouns(nouns), "adj": _classify_adjectives(adjectives, nouns)}
    entries = [
        (row, by_part[part]) for part in by_part for row in _read_rows(folder / f"index.{part}")
    ]
    # The part of speech with more attested senses leads, so `cold` is first a temperature.
    entries.sort(key=lambda entry: -int(entry[0][-int(entry[0][2]) - 1]))
    found: dict[str, tuple[str, ...]] = {}
    for fields, classes in entries:
        word, senses = fields[0].replace("_", " "), fields[-int(fields[2]) :][:_MAX_SENSES]
        names = (name for sense in senses for name in classes[sense])
        found[word] = tuple(dict.fromkeys([*found.get(word, ()), *names]))
    return found


def _classify_nouns(synsets: dict[str, _Synset]) -> dict[str, list[str]]:
    """Class each noun by its widest hypernym that is not too large; depth says little here."""

    @cache
    def lineage(offset: str) -> frozenset[str]:
        return frozenset([offset]).union(*map(lineage, synsets[offset].related("@", "@i")))

    @cache
    def widest(offset: str) -> list[str]:
        above = [h for h in synsets[offset].related("@", "@i") if sizes[h] <= _MAX_CLASS_SYNSETS]
        return [name for h in above for name in widest(h)] or [f"{synsets[offset].name}.{offset}"]

    sizes = Counter(ancestor for offset in synsets for ancestor in lineage(offset))
    return {offset: widest(offset) for offset in synsets}


def _classify_adjectives(
    synsets: dict[str, _Synset], nouns: dict[str, _Synset]
) -> dict[str, list[str]]:
    """Class each adjective by its attribute, such as size, or else by its group of synonyms."""
    classes = {}
    for offset, synset in synsets.items():
        head = synset.related("&")[0] if synset.is_satellite else offset
        attributes = [f"{nouns[noun].name}.a{noun}" for noun in synsets[head].related("=")]
        classes[offset] = attributes or [f"{synsets[head].name}.a{head}"]
    return classes


def _read_synsets(path: Path) -> dict[str, _Synset]:
    synsets = {}
    for fields in _read_rows(path):
        first = 5 + 2 * int(fields[3], 16)
        starts = range(first, first + 4 * int(fields[first - 1]), 4)
        pointers = [(fields[at], fields[at + 1]) for at in starts]
        synsets[fields[0]] = _Synset(fields[4].partition("(")[0], fields[2] == "s", pointers)
    return synsets


def _read_rows(path: Path) -> Iterator[list[str]]:
    """Read each line's fields, without the licence, which is indented, and the gloss."""
    return (line.partition("|")[0].split() for line in read_lines(path) if line[:1].strip())
