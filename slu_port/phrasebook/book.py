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
from slu_port.phrasebook.clustering import Dependencies, KeywordClasses, PhrasebookSettings, Scoring
from slu_port.phrasebook.examples import Example
from slu_port.phrasebook.parsing import DependencyParser, ParsedWords
from slu_port.phrasebook.phrases import read_phrase, split_parse
from slu_port.phrasebook.selection import (
    ExampleIndex,
    Match,
    Selector,
    WordingScores,
    group_by_keywords,
)
from slu_port.phrasebook.substitution import (
    Agreement,
    KeywordLexicon,
    Substituter,
    find_translated_classes,
)
from slu_port.translators.engine import Translator

KIND = "phrasebook"
_FILE = "phrasebook.json"


class BookTranslation(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The result for one input. `translation` is None if the input was declined."""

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


class BookContents(msgspec.Struct, frozen=True):
    """All that is learned from the pairs. None of it depends on the thresholds."""

    source: str
    target: str
    examples: list[Example]
    thesaurus: dict[str, tuple[str, ...]]
    dependencies: Dependencies
    lexicon: KeywordLexicon
    wordings: WordingScores
    guesses_forms: bool = False
    """Whether a noun unlike any in the examples takes the default forms, or the example's."""
    spelling_edition: Literal[1, 2] = 1
    scoring: Scoring = Scoring()

    def spelling(self, language: str) -> Spelling:
        """The rules by which one side's words were read."""
        return Spelling(base_language(language), self.spelling_edition)


@dataclass(frozen=True)
class Phrasebook:
    """Approved examples, ready to translate. It is made by `build_phrasebook` or `load`."""

    contents: BookContents
    settings: PhrasebookSettings
    selector: Selector
    compounds: frozenset[str]
    """The known nouns of several words. Those of an unknown one are separate keywords."""

    @classmethod
    def of(cls, contents: BookContents, settings: PhrasebookSettings) -> "Phrasebook":
        """Index the examples and cluster their keywords."""
        examples, lexicon, scoring = contents.examples, contents.lexicon, contents.scoring
        substituter = Substituter(
            lexicon,
            Agreement(examples, scoring, guesses=contents.guesses_forms),
            contents.thesaurus,
            find_translated_classes(examples, contents.thesaurus),
            contents.spelling(contents.target),
            scoring,
        )
        selector = Selector(
            ExampleIndex(examples, contents.thesaurus),
            KeywordClasses(contents.thesaurus, contents.dependencies, settings, scoring),
            contents.wordings,
            substituter,
            scoring,
        )
        forms = (keyword.form for example in examples for keyword in example.source.keywords)
        compounds = frozenset(form for form in (*forms, *lexicon.entries) if " " in form)
        return cls(contents, settings, selector, compounds)

    @classmethod
    def load(cls, folder: StrPath) -> "Phrasebook":
        """Open the phrasebook in a saved folder."""
        saved = open_folder(folder, [KIND])
        contents = msgspec.json.decode(saved.files[_FILE], type=BookContents)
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
        return replace(self, selector=replace(self.selector, sure_words=sure))

    def expressions(self) -> dict[str, list[Example]]:
        """The examples under their simplified expressions."""
        found: dict[str, list[Example]] = {}
        for group in group_by_keywords(self.contents.examples):
            found.setdefault(self.selector.simplify(group[0]), []).extend(group)
        return found

    def translate(
        self, texts: Sequence[str], parser: DependencyParser, fallback: Translator | None = None
    ) -> list[BookTranslation]:
        """Translate each text, or decline it. Only declined texts go to `fallback`."""
        for number, text in enumerate(texts, 1):
            check_length(text, f"input {number}")
        results = list(map(self._translate, texts, parser(texts)))
        return _fall_back(results, fallback)

    def translate_audio(
        self,
        paths: Sequence[StrPath],
        recognizer: str,
        parser: DependencyParser,
        fallback: Translator | None = None,
    ) -> list[BookTranslation]:
        """Translate each recording, with its path as the id. A silent or damaged one is declined.

        Only the likeliest transcript is used: another that fits an example may hold a wrong number.
        """
        from slu_port.speech.hypotheses import make_printable
        from slu_port.speech.listener import Transcriber

        transcriber, results = Transcriber(recognizer, self.contents.source), []
        for path in paths:
            heard = transcriber.hear(path, str(path))
            transcript = heard.transcript()
            (own,) = self.for_speech(transcript.sure_words()).translate([transcript.text], parser)
            name, reason = make_printable(str(path)), heard.message or own.declined
            results.append(msgspec.structs.replace(own, id=name, declined=reason))
        return _fall_back(results, fallback)

    def translate_parsed(self, text: str, words: ParsedWords) -> BookTranslation:
        """Find the best translation of a parsed text, however low its score."""
        if not (matches := self._find_matches(text, words)):
            reason = "no example has such keywords" if text.strip() else "the input is empty"
            return BookTranslation(text=text, translation=None, declined=reason)
        joined, score = " ".join(match.translation for match in matches), self._score(matches)
        return BookTranslation(
            text=text, translation=joined, origin="phrasebook", score=score, matches=matches
        )

    def _translate(self, text: str, words: ParsedWords) -> BookTranslation:
        best, least = self.translate_parsed(text, words), self.settings.min_score
        if best.score is None or best.score >= least:
            return best
        reason = f"the best example scores {best.score:.2f}, which is under {least:g}"
        return BookTranslation(text=text, translation=None, declined=reason)

    def _find_matches(self, text: str, words: ParsedWords) -> list[Match]:
        """Match one example to the whole, or one to each sentence, whichever scores more."""
        whole = self._match_all([(text, words)])
        if self._score(whole) == 1 or len(sentences := split_parse(text, words)) == 1:
            return whole
        return max(whole, self._match_all(sentences), key=self._score)

    def _match_all(self, sentences: Sequence[tuple[str, ParsedWords]]) -> list[Match]:
        spelling, matches = self.contents.spelling(self.contents.source), []
        for text, words in sentences:
            match = self.selector.select(read_phrase(text, words, spelling, self.compounds))
            if match is None:
                return []
            matches.append(match)
        return matches

    def _score(self, matches: Sequence[Match]) -> float:
        """Score matches by the weakest. Sentences put together are never as sure as one example."""
        lowest = min((match.score for match in matches), default=0.0)
        return min(lowest, self.contents.scoring.inexact) if len(matches) > 1 else lowest


def _fall_back(
    results: list[BookTranslation], translator: Translator | None
) -> list[BookTranslation]:
    """Give the declined results a machine's translations, asked for in one batch."""
    if translator is None:
        return results
    declined = [result.text for result in results if result.declined and result.text.strip()]
    found = dict(zip(declined, translator.translate(declined), strict=True))
    return [
        msgspec.structs.replace(r, translation=text, origin="machine", translator=translator.name)
        if r.declined and (text := found.get(r.text))
        else r
        for r in results
    ]
