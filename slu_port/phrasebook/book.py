"""A phrasebook: it gives an approved translation, with keywords substituted, or declines."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import msgspec

from slu_port.core.files import StrPath
from slu_port.core.languages import base_language
from slu_port.core.manifest import Saved, open_folder, save_folder
from slu_port.core.utterance import check_length
from slu_port.lang.tokens import Spelling, tokenize
from slu_port.phrasebook.clustering import Dependencies, KeywordClasses, PhrasebookSettings
from slu_port.phrasebook.examples import Example
from slu_port.phrasebook.lexicon import Agreement, KeywordLexicon
from slu_port.phrasebook.parsing import DependencyParser, Parse
from slu_port.phrasebook.phrases import read_phrase, split_parse
from slu_port.phrasebook.scoring import Scoring
from slu_port.phrasebook.selection import ExampleIndex, Match, Selector
from slu_port.phrasebook.substitution import Substituter, translated_classes
from slu_port.phrasebook.wording import Wordings, expressions
from slu_port.translators.protocol import Translator

KIND = "phrasebook"
_FILE = "phrasebook.json"


class Translation(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`translation` is None if the input was declined."""

    id: str | int | None = None
    text: str
    translation: str | None
    origin: Literal["phrasebook", "machine"] | None = None
    score: float | None = None
    """From 0 to 1; 1 for an example's own words."""
    matches: list[Match] = []
    declined: str | None = None
    """Why the phrasebook gave no translation."""
    translator: str | None = None
    """The machine translator that gave one instead."""


class Contents(msgspec.Struct, frozen=True):
    """All that is learned from the pairs. None of it depends on the thresholds."""

    source: str
    target: str
    examples: list[Example]
    thesaurus: dict[str, tuple[str, ...]]
    dependencies: Dependencies
    lexicon: KeywordLexicon
    wordings: Wordings
    guesses_forms: bool = False
    """Whether a noun unlike any in the examples takes the default forms, or the example's."""
    spelling_edition: Literal[1, 2] = 1
    scoring: Scoring = Scoring()

    def spelling(self, language: str) -> Spelling:
        """The rules by which one side's words were read."""
        return Spelling(base_language(language), self.spelling_edition)


@dataclass(frozen=True)
class Phrasebook:
    """Made by `build_phrasebook` or `load`."""

    contents: Contents
    settings: PhrasebookSettings
    selector: Selector
    compounds: frozenset[str]
    """The known nouns of several words. Those of an unknown one are separate keywords."""

    @classmethod
    def of(cls, contents: Contents, settings: PhrasebookSettings) -> "Phrasebook":
        """Index the examples and cluster their keywords."""
        examples, lexicon, scoring = contents.examples, contents.lexicon, contents.scoring
        substituter = Substituter(
            lexicon,
            Agreement(examples, scoring, guesses=contents.guesses_forms),
            contents.thesaurus,
            translated_classes(examples, contents.thesaurus),
            contents.spelling(contents.target),
            scoring,
        )
        selector = Selector(
            ExampleIndex(examples, contents.thesaurus),
            KeywordClasses(contents.thesaurus, contents.dependencies, settings, scoring),
            contents.wordings,
            substituter,
        )
        forms = (keyword.form for example in examples for keyword in example.source.keywords)
        compounds = frozenset(form for form in (*forms, *lexicon.entries) if " " in form)
        return cls(contents, settings, selector, compounds)

    @classmethod
    def load(cls, folder: StrPath) -> "Phrasebook":
        """The phrasebook in a saved folder."""
        saved = open_folder(folder, [KIND])
        contents = msgspec.json.decode(saved.files[_FILE], type=Contents)
        return cls.of(contents, msgspec.convert(saved.settings, PhrasebookSettings))

    def save(self, folder: StrPath) -> None:
        """Write a folder that `load` opens without the thesaurus or the lexicon."""
        files, settings = {_FILE: msgspec.json.encode(self.contents)}, self.settings
        save_folder(folder, Saved(KIND, self.contents.source, msgspec.to_builtins(settings), files))

    def with_settings(self, **changes: object) -> "Phrasebook":
        """The same examples, clustered again under other settings."""
        settings = msgspec.structs.replace(self.settings, **changes)
        known = self.contents
        classes = KeywordClasses(known.thesaurus, known.dependencies, settings, known.scoring)
        return replace(self, settings=settings, selector=replace(self.selector, classes=classes))

    def with_min_score(self, least: float) -> "Phrasebook":
        """The same phrasebook, declining what scores under `least`."""
        return replace(self, settings=msgspec.structs.replace(self.settings, min_score=least))

    def for_speech(self, sure_words: Iterable[str] = ()) -> "Phrasebook":
        """The same phrasebook for a recognizer's transcripts: it may drop a word as misheard.

        It never drops one of `sure_words`, which the recognizer was sure of.
        """
        # A parser may split `coffee's`, and a keyword is then a part of the spoken word.
        sure = frozenset(token.word for words in sure_words for token in tokenize(words))
        return replace(self, selector=replace(self.selector, drops_strays=True, sure_words=sure))

    def expressions(self) -> dict[str, list[Example]]:
        """The examples under their simplified expressions."""
        found: dict[str, list[Example]] = {}
        for group in expressions(self.contents.examples):
            found.setdefault(self.selector.expression(group[0]), []).extend(group)
        return found

    def translate(
        self, texts: Sequence[str], parser: DependencyParser, fallback: Translator | None = None
    ) -> list[Translation]:
        """One result for each text. Only declined texts go to `fallback`."""
        for number, text in enumerate(texts, 1):
            check_length(text, f"input {number}")
        results = list(map(self._translate, texts, parser(texts)))
        return _with_machine(results, fallback) if fallback else results

    def best(self, text: str, words: Parse) -> Translation:
        """The best translation of a parsed text, however low its score."""
        if not (matches := self._matches(text, words)):
            reason = "no example has such keywords" if text.strip() else "the input is empty"
            return Translation(text=text, translation=None, declined=reason)
        joined, score = " ".join(match.translation for match in matches), self._score(matches)
        return Translation(
            text=text, translation=joined, origin="phrasebook", score=score, matches=matches
        )

    def _translate(self, text: str, words: Parse) -> Translation:
        best, least = self.best(text, words), self.settings.min_score
        if best.score is None or best.score >= least:
            return best
        reason = f"the best example scores {best.score:.2f}, which is under {least:g}"
        return Translation(text=text, translation=None, declined=reason)

    def _matches(self, text: str, words: Parse) -> list[Match]:
        """One example for the whole, or one for each sentence, whichever scores more."""
        whole = self._match_all([(text, words)])
        if self._score(whole) == 1 or len(sentences := split_parse(text, words)) == 1:
            return whole
        return max(whole, self._match_all(sentences), key=self._score)

    def _match_all(self, sentences: Sequence[tuple[str, Parse]]) -> list[Match]:
        spelling, matches = self.contents.spelling(self.contents.source), []
        for text, words in sentences:
            match = self.selector.select(read_phrase(text, words, spelling, self.compounds))
            if match is None:
                return []
            matches.append(match)
        return matches

    def _score(self, matches: Sequence[Match]) -> float:
        """That of the weakest. Sentences put together are never as sure as one example."""
        lowest = min((match.score for match in matches), default=0.0)
        return min(lowest, self.contents.scoring.inexact) if len(matches) > 1 else lowest


def _with_machine(results: Sequence[Translation], translator: Translator) -> list[Translation]:
    declined = [result.text for result in results if result.declined and result.text.strip()]
    found = dict(zip(declined, translator.translate(declined), strict=True))
    return [
        msgspec.structs.replace(r, translation=text, origin="machine", translator=translator.name)
        if (text := found.get(r.text))
        else r
        for r in results
    ]
