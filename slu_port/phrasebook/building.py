"""Building a phrasebook, and reading what it is built from: pairs, a lexicon and a thesaurus.

The thesaurus gives the first classes of words. It is a table, or WordNet's database files.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from slu_port.core.errors import CorpusError, MissingDependencyError, SettingsError
from slu_port.core.files import StrPath, read_lines
from slu_port.core.held_out import HeldOut
from slu_port.core.languages import base_language, language_tag
from slu_port.core.utterance import check_length
from slu_port.formats.pairs import read_pairs
from slu_port.formats.table import read_table
from slu_port.lang.tokens import Spelling, spoken_words
from slu_port.phrasebook.book import BookContents, Phrasebook
from slu_port.phrasebook.clustering import Dependencies, PhrasebookSettings, Thesaurus, cluster
from slu_port.phrasebook.evaluation import tune
from slu_port.phrasebook.examples import Pairs, ParsedPair, align_examples, check_languages
from slu_port.phrasebook.parsing import DependencyParser, ParsedWords
from slu_port.phrasebook.phrases import IN_THESAURUS, read_phrase, split_pair
from slu_port.phrasebook.selection import WordingScores
from slu_port.phrasebook.substitution import (
    KeywordLexicon,
    Rendering,
    find_translated_classes,
    lower_first,
)
from slu_port.translators.engine import Translator

_log = logging.getLogger(__name__)
_MACHINE_TRUST = 0.8
_THESAURUS_ALIASES = {"word": ("lemma", "keyword", "term"), "class": ("category", "group")}

DEBIAN_WORDNET = Path("/usr/share/wordnet")
_WORDNET_FILES = ("data.noun", "index.noun", "data.adj", "index.adj")
_MAX_CLASS_SYNSETS = 700  # keeps beverages, dishes and seasonings apart, like the paper's classes
_MAX_SENSES = 3


def build_phrasebook(
    pairs: Pairs,
    source: str,
    target: str,
    parser: DependencyParser,
    thesaurus: Thesaurus,
    *,
    dev: Pairs | None = None,
    glossary: Mapping[str, str] | None = None,
    translator: Translator | None = None,
) -> Phrasebook:
    """Build a phrasebook from approved pairs.

    `dev` tunes the thresholds. `translator` is asked for class words that have no entry.
    """
    source, target = language_tag(source), language_tag(target)
    spelling, written = Spelling.of(source), Spelling.of(target)
    pairs = _keep_usable(pairs, "the examples")
    glossary = {spelling.normalise(word): text for word, text in (glossary or {}).items()}
    check_languages(pairs, source, target, "the examples")
    if dev is not None:
        dev = _keep_usable(dev, "dev")
        check_languages(dev, source, target, "the dev pairs")
        pairs = _keep_apart(dev, pairs)
    parses = parser([text for text, _ in pairs])
    parsed = [
        p for pair in zip(pairs, parses, strict=True) for p in _split_and_read(*pair, spelling)
    ]
    examples = align_examples(parsed, glossary, base_language(target))
    dependencies = Dependencies.count(example.source.keywords for example in examples)
    words = KeywordLexicon.learn(examples, glossary, written)
    lemmas = {k.lemma for e in examples for k in e.source.keywords if k.kind in IN_THESAURUS}
    if translator:
        alive = _find_surviving_classes(_restrict_thesaurus(thesaurus, lemmas), dependencies)
        wanted = [word for word, names in thesaurus.items() if names[0] in alive]
        words = _extend_lexicon(words, wanted, translator, written)
    lemmas |= words.entries.keys() - dependencies.shares.keys()
    # With `Friday` among the examples, `March` must be known as a name that needs translating.
    translated = find_translated_classes(examples, thesaurus)
    lemmas |= {word for word, names in thesaurus.items() if names[0] in translated}
    contents = BookContents(
        source,
        target,
        examples,
        _restrict_thesaurus(thesaurus, lemmas),
        dependencies,
        words,
        WordingScores.learn(examples, spelling.language),
        guesses_forms=True,
        spelling_edition=spelling.edition,
    )
    _log.info("%d pairs give %d examples", len(pairs), len(examples))
    book = Phrasebook.of(contents, PhrasebookSettings())
    return tune(book, dev, parser) if dev else book


def _keep_usable(pairs: Pairs, name: str) -> list[tuple[str, str]]:
    """Keep the pairs with words on both sides. The others are counted in a message."""
    kept = []
    for number, pair in enumerate(pairs, 1):
        check_length(max(pair, key=len), f"{name}, pair {number}")
        if all(map(spoken_words, pair)):
            kept.append(pair)
    if not kept:
        raise CorpusError(f"{name}: no pairs; write a sentence, a tab and its translation a line")
    if left_out := len(pairs) - len(kept):
        _log.warning("%s: left out %d pairs in which a side has no words", name, left_out)
    return kept


def _keep_apart(dev: Pairs, pairs: Pairs) -> list[tuple[str, str]]:
    kept, note = HeldOut(text for text, _ in dev).kept([text for text, _ in pairs], "the examples")
    if not kept:
        raise CorpusError("every example is in the dev set; give other pairs as dev, or none")
    if note:
        _log.warning("%s To have them translated, take them out of dev.", note)
    return [pairs[at] for at in kept]


def _split_and_read(
    pair: tuple[str, str], words: ParsedWords, spelling: Spelling
) -> Iterator[ParsedPair]:
    whole = (pair[0], words, pair[1])
    for text, own, translation in (whole, *split_pair(*whole)):
        yield read_phrase(text, own, spelling), own, translation


def _restrict_thesaurus(thesaurus: Thesaurus, lemmas: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Keep these words' classes. A compound that is not listed takes those of its last word."""
    found = {w: thesaurus.get(w) or thesaurus.get(w.rpartition(" ")[2]) for w in sorted(lemmas)}
    return {word: classes for word, classes in found.items() if classes}


def _find_surviving_classes(thesaurus: Thesaurus, dependencies: Dependencies) -> set[str]:
    classes = cluster(thesaurus, dependencies, PhrasebookSettings())
    return {found.name for found in classes if not all(m.split for m in found.members)}


def _extend_lexicon(
    lexicon: KeywordLexicon, words: Sequence[str], translator: Translator, spelling: Spelling
) -> KeywordLexicon:
    missing = [word for word in words if word not in lexicon.entries]
    _log.info("Asking %s for %d words of the thesaurus", translator.name, len(missing))
    found = {
        word: Rendering(lower_first(text, spelling), _MACHINE_TRUST)
        for word, text in zip(missing, translator.translate(missing), strict=True)
        if text and spelling.normalise(text) != word  # translators pass unknown words through
    }
    return msgspec.structs.replace(lexicon, entries=lexicon.entries | found)


def read_examples(path: StrPath, languages: tuple[str, str] | None = None) -> Pairs:
    """Read a table's usable pairs. `languages` pick among columns that are named for theirs."""
    return _keep_usable(read_pairs(path, languages), str(path))


def read_lexicon(path: StrPath, languages: tuple[str, str] | None = None) -> dict[str, str]:
    """Read the user's own lexicon. A word that is listed twice keeps its first translation."""
    glossary: dict[str, str] = {}
    for word, text in read_pairs(path, languages):
        if not (word and text):
            raise CorpusError(f"{path}: {word or text!r} stands alone; add its other half")
        glossary.setdefault(" ".join(word.split()), text)
    return glossary


def read_thesaurus(path: StrPath | None, language: str) -> Thesaurus:
    """Read a table with `word` and `class` columns, a WordNet folder, or the installed WordNet."""
    if path is not None:
        return (
            _read_wordnet(Path(path)) if Path(path).is_dir() else _read_class_table(path, language)
        )
    if base_language(language) != "en":
        raise SettingsError(
            f"WordNet is English; for {language}, give --thesaurus a table with the columns "
            "word and class"
        )
    return _read_wordnet(DEBIAN_WORDNET)


def _read_class_table(path: StrPath, language: str) -> Thesaurus:
    normalise = Spelling.of(language_tag(language)).normalise
    classes: dict[str, dict[str, None]] = defaultdict(dict)
    for row in read_table(path, ("word", "class"), aliases=_THESAURUS_ALIASES):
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


def _read_wordnet(folder: Path) -> dict[str, tuple[str, ...]]:
    """Read the classes of each noun's and adjective's commonest senses, commonest first."""
    if not all((folder / name).is_file() for name in _WORDNET_FILES):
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
    def find_lineage(offset: str) -> frozenset[str]:
        return frozenset([offset]).union(*map(find_lineage, synsets[offset].related("@", "@i")))

    @cache
    def find_widest(offset: str) -> list[str]:
        above = [h for h in synsets[offset].related("@", "@i") if sizes[h] <= _MAX_CLASS_SYNSETS]
        return [name for h in above for name in find_widest(h)] or [
            f"{synsets[offset].name}.{offset}"
        ]

    sizes = Counter(ancestor for offset in synsets for ancestor in find_lineage(offset))
    return {offset: find_widest(offset) for offset in synsets}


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
