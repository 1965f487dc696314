"""Dependency parses in the terms of Universal Dependencies, from spaCy or a CoNLL-U file."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from io import StringIO
from pathlib import Path
from typing import Any

import msgspec

from slu_port.core.errors import CorpusError, MissingDependencyError, SettingsError
from slu_port.core.extras import require
from slu_port.core.files import StrPath, read_text
from slu_port.core.languages import base_language
from slu_port.core.progress import track
from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import normalise
from slu_port.reading import stream_inputs

NO_HEAD = -1


class Word(msgspec.Struct, frozen=True, gc=False):
    """One word of a parse. `head` is an index among the text's words; `features` is CoNLL-U's."""

    form: str
    lemma: str
    pos: str
    head: int = NO_HEAD
    relation: str = ""
    features: str = ""

    def feature(self, name: str) -> str:
        """The value of one feature, or an empty string."""
        return f"|{self.features}".partition(f"|{name}=")[2].partition("|")[0]


ParsedWords = Sequence[Word]
DependencyParser = Callable[[Sequence[str]], list[ParsedWords]]
"""Gives the words of each text."""


def open_parser(name: StrPath | None, language: str) -> DependencyParser:
    """Open a `.conllu` file's parses, a spaCy model, or by default the language's small model."""
    if name and is_conllu(Path(name)):
        return ConlluParses(name)
    code = base_language(language)
    genre = "web" if code in ("en", "zh") else "news"
    return SpacyParser(str(name or f"{code}_core_{genre}_sm"), code)


def open_inputs(
    path: Path | None, parser: StrPath | None, language: str, partition: str | None = None
) -> tuple[Iterator[Utterance], DependencyParser]:
    """Open the texts of a file or of standard input, and their parser. CoNLL-U holds both."""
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

    def __call__(self, texts: Sequence[str]) -> list[ParsedWords]:
        distinct = list(dict.fromkeys(texts))
        documents = self._pipeline.pipe((" ".join(t.split()) for t in distinct), batch_size=256)
        words = map(_read_spacy_words, track(documents, "Parsing", len(distinct)))
        parses = dict(zip(distinct, words, strict=True))
        return [parses[text] for text in texts]


def _read_spacy_words(document: Any) -> ParsedWords:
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


def is_conllu(path: Path) -> bool:
    """Whether a file's name says that it holds parses."""
    return path.suffix.lower() == ".conllu"


class ConlluParses:
    """Finds a text's parse by the `# text` comment, or else by the words. Spaces do not count."""

    def __init__(self, path: StrPath) -> None:
        self._path = path
        blocks = list(_read_blocks(path))
        self.texts = [text for text, _ in blocks]
        self._parses = {_make_lookup_key(text): words for text, words in [("", ()), *blocks]}

    def __call__(self, texts: Sequence[str]) -> list[ParsedWords]:
        return [self._find(text) for text in texts]

    def _find(self, text: str) -> ParsedWords:
        if (words := self._parses.get(_make_lookup_key(text))) is None:
            raise CorpusError(
                f"{self._path}: no parse of {text[:200]!r}; add one block that holds the whole "
                "text, under the line '# text = ...'"
            )
        return words


def _make_lookup_key(text: str) -> str:
    return normalise("".join(text.split()))


def _read_blocks(path: StrPath) -> Iterator[tuple[str, ParsedWords]]:
    import conllu
    from conllu.exceptions import ParseException

    as_written = {"feats": lambda cells, at: cells[at]}
    number = 0
    try:
        for block in conllu.parse_incr(StringIO(read_text(path)), field_parsers=as_written):
            # The other ids are those of contractions and empty nodes.
            rows = [row for row in block if not isinstance(row["id"], tuple)]
            place = f"{path}: sentence {number + 1}"
            if words := [
                _read_conllu_word(row, n, len(rows), place) for n, row in enumerate(rows, 1)
            ]:
                yield block.metadata.get("text") or " ".join(word.form for word in words), words
                number += 1
    except (ParseException, ValueError) as error:
        raise CorpusError(
            f"{path}: sentence {number + 1}: {str(error)[:200]}; "
            "CoNLL-U has ten columns, with tabs between them"
        ) from None


def _read_conllu_word(row: Mapping[str, Any], number: int, count: int, place: str) -> Word:
    if row["id"] != number:
        raise CorpusError(
            f"{place}: word {number} has the id {row['id']}; number each sentence's words from 1, "
            "and put an empty line between sentences"
        )
    if "deprel" not in row or row["head"] not in range(count + 1) or row["upos"] in ("", "_"):
        raise CorpusError(
            f"{place}: give word {number} a UPOS tag, a HEAD from 0 to {count} and a DEPREL"
        )
    form, pos, relation = row["form"], row["upos"].upper(), row["deprel"].lower()
    lemma = form if row["lemma"] in ("", "_") else row["lemma"]
    return Word(form, lemma, pos, row["head"] - 1, relation, row["feats"])
