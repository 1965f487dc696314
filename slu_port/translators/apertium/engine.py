"""One Apertium mode as an engine, and the stream format in which sentences go through it.

Marks travel in that format as word-bound blanks: `[[0]]rouge[[/]]`.
"""

import re
import shutil
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from slu_port.core.cache import fingerprint
from slu_port.core.errors import TranslatorError
from slu_port.translators.apertium import repairs
from slu_port.translators.apertium.modes import (
    PACKAGES,
    find_routes,
    install_command,
    installed_modes,
)
from slu_port.translators.apertium.programs import Command, read_stages, run_stages
from slu_port.translators.engine import UNKNOWN, Answers, Engine, Offer, drop_unknown_marks
from slu_port.translators.marks import Piece, from_pieces, to_pieces
from slu_port.translators.protocol import Marked

_REVISION = 12  # raise it when a change to what we send or mend changes the translations
_BEFORE_GENERATOR = ("apertium-wblank-detach",)
_RESERVED = re.compile(r"[\[\]^$/<>\\{}]")
# Even when escaped, a post-generator deletes `~`, and a generator may turn `@` into `<sent>`.
_DISGUISED = str.maketrans("~@", "\ue07e\ue040")
_UNDISGUISED = {disguise: real for real, disguise in _DISGUISED.items()}
_CONTROL = re.compile(r"[\s\x00-\x1f\x7f\ufffe\uffff]+")
# A full stop keeps rules from reaching into the next segment. Unspaced, it makes "no" "Núm.".
_ENDING = " .[][#{}]"
_PART = re.compile(r"\[\[([^\]]*)\]\]|((?:[^\\\[]|\\.)+)", re.DOTALL)
_ESCAPED = re.compile(r"\\(.)", re.DOTALL)


class Apertium(Engine):
    """A mode such as `fr-es`."""

    keeps_marks = True
    adds_style = True
    needs_stand_ins = True
    marks_unknown = True
    batch_size = 20_000
    name_words = 7  # it copies only the words that it does not know, as those of a foreign title

    def __init__(self, mode: str, source: str, target: str) -> None:
        self.name = f"apertium:{mode}"
        modes = installed_modes()
        if mode not in modes:
            remedy = (
                f"run: {install_command([mode])}"
                if mode in PACKAGES
                else f"see: slu-port translators --from {source} --to {target}"
            )
            raise TranslatorError(f"{self.name}: this Apertium pair is not installed; {remedy}")
        self._source, self._target = source, target
        self._stages = read_stages(modes[mode])
        files = [Path(shutil.which(word) or word) for stage in self._stages for word in stage]
        stats = [file.stat() for file in files if file.is_absolute() and file.is_file()]
        sizes_and_times = [(stat.st_size, stat.st_mtime_ns) for stat in stats]
        self.version = fingerprint(_REVISION, self._stages, sizes_and_times)

    @classmethod
    def offers(cls, source: str, target: str) -> Iterator[Offer]:
        present = installed_modes()
        for route in find_routes(source, target, {*present, *PACKAGES}):
            absent = [mode for mode in route if mode not in present]
            needs = install_command(absent) if absent else None
            yield Offer(f"apertium:{'+'.join(route)}", "GPL", needs)

    def translate(self, batch: Sequence[Marked]) -> Answers:
        analyser, *rest = self._stages
        transfer = list(takewhile(_BEFORE_GENERATOR.__ne__, rest))
        texts = [text for text, _ in batch]
        analyses = self._analyse(batch, analyser)
        units = list(map(repairs.part_words, texts, run_stages(transfer, analyses)))
        outputs = run_stages(rest[len(transfer) :], units)
        return list(map(self._read_answer, range(len(batch)), texts, analyses, outputs))

    def _analyse(self, batch: Sequence[Marked], analyser: Command) -> list[str]:
        """Each sentence as units, which hold the readings that its words may have."""
        copied = [
            {text[mark.start : mark.end].lower() for mark in marks if mark.number == UNKNOWN}
            for text, marks in batch
        ]
        sentences = repairs.restore_capitals(
            list(map(drop_unknown_marks, batch)), analyser, self._source
        )
        segments = [encode(s, index, self._source) for index, s in enumerate(sentences)]
        units = map(repairs.keep_unknown, copied, run_stages([analyser], segments))
        units = map(repairs.keep_suffixes, units)
        return list(map(repairs.choose_spoken_english, units) if self._source == "en" else units)

    def _read_answer(self, index: int, source: str, analysis: str, output: str) -> Marked | None:
        if (answer := decode(repairs.remove_notation(source, output), index)) is None:
            return None
        answer = repairs.lower_stray_capitals(source, answer, self._target)
        return repairs.mark_unknown(analysis, answer)


def encode(sentence: Marked, index: int, language: str) -> str:
    """A sentence as a numbered segment, escaped so that no stage reads its text as syntax."""
    segment = ""
    for text, numbers in to_pieces(sentence):
        text = _CONTROL.sub(" ", unicodedata.normalize("NFC", text)).replace("’", "'")
        if language == "en":
            text = repairs.respell_english(text)
        text = _RESERVED.sub(r"\\\g<0>", text.translate(_DISGUISED))
        segment += f"[[{'; '.join(map(str, numbers))}]]{text}[[/]]" if numbers else text
    return segment + _ENDING.format(index)


def decode(segment: str, index: int) -> Marked | None:
    """A segment's translation; None unless it still ends with its own number.

    An empty one is an answer too: once cached, no rerun loads the dictionaries for it.
    """
    text, _, number = segment.rpartition("[][#")
    if number.rstrip() != f"{index}]":
        return None
    return from_pieces(_read_pieces(text.translate(_UNDISGUISED).rstrip().removesuffix(".")))


def _read_pieces(segment: str) -> Iterator[Piece]:
    numbers: tuple[int, ...] = ()
    for blank, text in _PART.findall(segment):
        if text:
            yield Piece(_ESCAPED.sub(r"\1", text) if "\\" in text else text, numbers)
        else:
            numbers = tuple(map(int, re.findall(r"\d+", blank)))
