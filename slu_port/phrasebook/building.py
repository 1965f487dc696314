"""From approved pairs to a phrasebook."""

import logging
from collections.abc import Iterator, Mapping, Sequence

import msgspec

from slu_port.core.errors import CorpusError
from slu_port.core.files import StrPath
from slu_port.core.held_out import HeldOut
from slu_port.core.languages import base_language, language_tag
from slu_port.core.utterance import check_length
from slu_port.formats.pairs import read_pairs
from slu_port.lang.tokens import Spelling, spoken_words
from slu_port.phrasebook.book import BookContents, Phrasebook
from slu_port.phrasebook.clustering import Dependencies, PhrasebookSettings, cluster
from slu_port.phrasebook.evaluation import tune
from slu_port.phrasebook.examples import Pairs, ParsedPair, align_examples, check_languages
from slu_port.phrasebook.parsing import DependencyParser, Parse
from slu_port.phrasebook.phrases import IN_THESAURUS, read_phrase, split_pair
from slu_port.phrasebook.selection import WordingScores
from slu_port.phrasebook.substitution import (
    KeywordLexicon,
    Rendering,
    find_translated_classes,
    lower_first,
)
from slu_port.phrasebook.thesaurus import Thesaurus, restrict_thesaurus
from slu_port.translators.engine import Translator

_log = logging.getLogger(__name__)
_MACHINE_TRUST = 0.8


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
        alive = _find_surviving_classes(restrict_thesaurus(thesaurus, lemmas), dependencies)
        wanted = [word for word, names in thesaurus.items() if names[0] in alive]
        words = _extend_lexicon(words, wanted, translator, written)
    lemmas |= words.entries.keys() - dependencies.shares.keys()
    # With `Friday` among the examples, `March` must be known as a name that needs translating.
    translated = find_translated_classes(examples, thesaurus)
    lemmas |= {word for word, names in thesaurus.items() if names[0] in translated}
    classes, wordings = (
        restrict_thesaurus(thesaurus, lemmas),
        WordingScores.learn(examples, spelling.language),
    )
    contents = BookContents(
        source,
        target,
        examples,
        classes,
        dependencies,
        words,
        wordings,
        guesses_forms=True,
        spelling_edition=spelling.edition,
    )
    _log.info("%d pairs give %d examples", len(pairs), len(examples))
    book = Phrasebook.of(contents, PhrasebookSettings())
    return tune(book, dev, parser) if dev else book


def read_examples(path: StrPath, languages: tuple[str, str] | None = None) -> Pairs:
    """Read a table's usable pairs. `languages` pick among columns that are named for theirs."""
    return _keep_usable(read_pairs(path, languages), str(path))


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
    pair: tuple[str, str], words: Parse, spelling: Spelling
) -> Iterator[ParsedPair]:
    whole = (pair[0], words, pair[1])
    for text, own, translation in (whole, *split_pair(*whole)):
        yield read_phrase(text, own, spelling), own, translation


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


def read_lexicon(path: StrPath, languages: tuple[str, str] | None = None) -> dict[str, str]:
    """Read the user's own lexicon. A word that is listed twice keeps its first translation."""
    glossary: dict[str, str] = {}
    for word, text in read_pairs(path, languages):
        if not (word and text):
            raise CorpusError(f"{path}: {word or text!r} stands alone; add its other half")
        glossary.setdefault(" ".join(word.split()), text)
    return glossary
