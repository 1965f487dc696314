"""Dependency parses, from spaCy or from a CoNLL-U file."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from slu_port.core.errors import MissingDependencyError, SettingsError
from slu_port.core.extras import require
from slu_port.core.files import StrPath
from slu_port.core.languages import base_language
from slu_port.core.progress import track
from slu_port.core.utterance import Utterance
from slu_port.formats.reading import stream_inputs
from slu_port.phrasebook.conllu import ConlluParses, is_conllu
from slu_port.phrasebook.words import NO_HEAD, DependencyParser, Parse, Word


def open_parser(name: StrPath | None, language: str) -> DependencyParser:
    """A `.conllu` file's parses, a spaCy model, or by default the language's small model."""
    if name and is_conllu(Path(name)):
        return ConlluParses(name)
    code = base_language(language)
    genre = "web" if code in ("en", "zh") else "news"
    return SpacyParser(str(name or f"{code}_core_{genre}_sm"), code)


def open_inputs(
    path: Path | None, parser: StrPath | None, language: str, partition: str | None = None
) -> tuple[Iterator[Utterance], DependencyParser]:
    """The texts of a file or of standard input, and their parser. CoNLL-U holds both."""
    if path and is_conllu(path):
        parses = ConlluParses(path)
        return (Utterance(text=text) for text in parses.texts), parses
    return stream_inputs(path, partition=partition), open_parser(parser, language)


class SpacyParser:
    """An installed spaCy pipeline, without its entity recognizer."""

    def __init__(self, model: str, language: str) -> None:
        require("spacy", purpose="Parsing for a phrasebook", extra="phrasebook")
        import spacy

        try:
            self._pipeline = spacy.load(model, exclude=["ner"])
        except OSError:
            raise MissingDependencyError(
                f"the spaCy model {model} is not installed; run: python -m spacy download {model} "
                "(or give your own parses with --parser FILE.conllu)"
            ) from None
        if self._pipeline.lang not in (language, "xx"):
            raise SettingsError(f"{model} parses {self._pipeline.lang}; name one for {language}")

    def __call__(self, texts: Sequence[str]) -> list[Parse]:
        distinct = list(dict.fromkeys(texts))
        documents = self._pipeline.pipe((" ".join(t.split()) for t in distinct), batch_size=256)
        words = map(_words, track(documents, "Parsing", len(distinct)))
        parses = dict(zip(distinct, words, strict=True))
        return [parses[text] for text in texts]


def _words(document: Any) -> Parse:
    return [
        Word(
            token.text,
            token.lemma_ or token.text,
            token.pos_,
            NO_HEAD if token.head.i == token.i else token.head.i,
            token.dep_,
            str(token.morph),
        )
        for token in document
    ]
