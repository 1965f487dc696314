"""The other direction: translate the input, parse it in the source language, put the spans back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import msgspec
import numpy as np
from msgspec.structs import replace

from slu_port.core.arrays import Floats
from slu_port.core.errors import ModelError, TranslatorError
from slu_port.core.files import StrPath
from slu_port.core.manifest import Saved, nested, open_folder, save_folder, unnested
from slu_port.core.parser import unlabelled
from slu_port.core.rows import Row
from slu_port.core.utterance import Utterance, check_length
from slu_port.models.loading import TRANSLATE_INPUT
from slu_port.models.model import Model
from slu_port.transfer.alignment import Lexicon, Pair, WordLinks, align_with, learn_lexicon
from slu_port.transfer.placing import (
    Stretch,
    choose_stretches,
    is_placeable,
    place_stretches,
    rate_stretches,
)
from slu_port.transfer.sentences import LONG_STEMS, Bitext, Tokenized, View
from slu_port.translators.registry import open_translator
from slu_port.translators.shield.translator import Shielded
from slu_port.values.quantities import Quantities


class Placement(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How links place a span. A folder that was saved without these gets the defaults."""

    min_link: float = 0.4
    """A token belongs to a span when its links to the span's words are stronger than this."""
    sharpness: float = 10
    view: View = LONG_STEMS


_PLACEMENT = Placement()


def learn_back_lexicon(source_texts: Sequence[str], target_texts: Sequence[str]) -> Lexicon:
    """Learn what `put_back` needs, from sentences in the model's language and in the input's."""
    pairs = zip(source_texts, target_texts, strict=True)
    return learn_lexicon(
        [_list_words(Tokenized.plain(s), Tokenized.plain(t), _PLACEMENT) for s, t in pairs]
    )


def put_back(
    inputs: Sequence[Utterance],
    parsed: Sequence[Utterance],
    lexicon: Lexicon | None = None,
    rules: Placement = _PLACEMENT,
) -> list[Utterance]:
    """Give each input the intent and spans of its parsed translation. None affects another.

    Without a lexicon, only word order and the likeness of words are known.
    """
    pairs = [Bitext.of(row, given.text, {}) for row, given in zip(parsed, inputs, strict=True)]
    words = [_list_words(pair.source, pair.target, rules) for pair in pairs]
    results = []
    for given, row, pair, links in zip(
        inputs, parsed, pairs, align_with(lexicon or Lexicon(), words), strict=True
    ):
        stretches = _choose_by_links(pair, links, rules) if is_placeable(pair) else []
        spans = place_stretches(Row(row, "und"), pair, stretches).utterance.spans
        results.append(replace(row, id=given.id, text=given.text, spans=spans))
    return results


def _list_words(source: Tokenized, target: Tokenized, rules: Placement) -> Pair:
    return rules.view.group_stems(source)[0], rules.view.group_stems(target)[0]


def _choose_by_links(pair: Bitext, links: WordLinks, rules: Placement) -> list[Stretch | None]:
    rows, columns = (rules.view.group_stems(sentence)[1] for sentence in (pair.source, pair.target))
    ties = np.mean(links, axis=0)[np.ix_(rows, columns)]
    chances = [
        _rate_by_ties(ties[chunk.first : chunk.stop].sum(0), rules) for chunk in pair.source.chunks
    ]
    # The parser found the concept, so it is put somewhere even when the links are weak.
    return choose_stretches(chances, absence_weight=0)


def _rate_by_ties(ties: Floats, rules: Placement) -> Floats:
    scores = np.zeros((len(ties), 3))
    scores[:, 0] = rules.sharpness * (ties.clip(0, 1) - rules.min_link)
    return rate_stretches(scores)


class _Header(msgspec.Struct):
    translator: str
    online: bool
    source: str
    model: dict[str, object]
    placement: Placement = _PLACEMENT


@dataclass(frozen=True, eq=False)
class TranslatedInput:
    """A `Parser` for `language`, made of a translator from it and a source-language model."""

    language: str
    translator: Shielded
    model: Model
    lexicon: Lexicon
    placement: Placement = _PLACEMENT
    kind: ClassVar[str] = TRANSLATE_INPUT

    @property
    def quantities(self) -> Quantities:
        """What it knows of numbers, amounts, durations and times."""
        return msgspec.structs.replace(self.model.quantities, language=self.language)

    def parse(self, inputs: Sequence[str | Utterance]) -> list[Utterance]:
        """One prediction for each input. Text with no translation is parsed as it stands."""
        rows = unlabelled(inputs)
        for number, row in enumerate(rows, 1):
            check_length(row.text, f"utterance {number}")
        # Only the model reads these translations, so they need no shield.
        translations = self.translator.route.translate([row.text for row in rows])
        translated = [
            replace(row, text=text or row.text)
            for row, text in zip(rows, translations, strict=True)
        ]
        placed = put_back(rows, self.model.parse(translated), self.lexicon, self.placement)
        numbers = self.model.concepts.numbers.in_language(self.language)
        return [row.with_spans(numbers.keep_whole(row.text, row.spans)) for row in placed]

    def save(self, folder: StrPath) -> None:
        """Write a folder that `load` opens. It names the translator, and holds no key."""
        inner, translator = self.model.pack(), self.translator
        header = _Header(
            translator.name, translator.online, inner.language, inner.settings, self.placement
        )
        files = {**nested("model", inner.files), "lexicon.json": msgspec.json.encode(self.lexicon)}
        save_folder(folder, Saved(self.kind, self.language, msgspec.to_builtins(header), files))

    @classmethod
    def load(cls, folder: StrPath, translator: object = None) -> "TranslatedInput":
        """Open a saved folder.

        An online translator must be named again, so that a folder alone never sends text anywhere.
        """
        saved = open_folder(folder, [cls.kind])
        try:
            header = msgspec.convert(saved.settings, _Header)
            lexicon = msgspec.json.decode(saved.files["lexicon.json"], type=Lexicon)
        except (KeyError, ValueError, msgspec.DecodeError) as error:
            raise ModelError(f"{folder}: not a whole model ({error}); port again") from None
        inner = Saved(cls.kind, header.source, header.model, unnested("model", saved.files))
        opened = _open_saved_translator(folder, header, saved.language, translator)
        return cls(saved.language, opened, Model.unpack(inner, folder), lexicon, header.placement)


def _open_saved_translator(
    folder: StrPath, header: _Header, language: str, named: object
) -> Shielded:
    if named is not None:
        return open_translator(named, language, header.source)
    if not header.online:
        remembered = open_translator(header.translator, language, header.source)
        if not remembered.online:
            return remembered
    raise TranslatorError(
        f"{folder}: this model sends its input to {header.translator}; "
        f"to allow that, add --translator {header.translator}"
    )
