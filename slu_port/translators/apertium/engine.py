"""One Apertium mode as an engine."""

import shutil
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from slu_port.core.cache import fingerprint
from slu_port.core.errors import TranslatorError
from slu_port.translators.apertium import repairs, stream
from slu_port.translators.apertium.english import as_spoken
from slu_port.translators.apertium.modes import PACKAGES, install_command, installed_modes
from slu_port.translators.apertium.pipeline import read_stages, run_stages
from slu_port.translators.apertium.programs import Command
from slu_port.translators.engine import UNKNOWN, Answers, Engine, spans_only
from slu_port.translators.protocol import Marked

_REVISION = 11  # raise it when a change to what we send or mend changes the translations
_BEFORE_GENERATOR = ("apertium-wblank-detach",)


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
        self._is_from_english = source == "en"
        self._stages = read_stages(modes[mode])
        files = [Path(shutil.which(word) or word) for stage in self._stages for word in stage]
        stats = [file.stat() for file in files if file.is_absolute() and file.is_file()]
        sizes_and_times = [(stat.st_size, stat.st_mtime_ns) for stat in stats]
        self.version = fingerprint(_REVISION, self._stages, sizes_and_times)

    def translate(self, batch: Sequence[Marked]) -> Answers:
        analyser, *rest = self._stages
        transfer = list(takewhile(_BEFORE_GENERATOR.__ne__, rest))
        texts = [text for text, _ in batch]
        analyses = _analysed(batch, analyser)
        if self._is_from_english:
            analyses = list(map(as_spoken, analyses))
        units = list(map(repairs.part_words, texts, run_stages(transfer, analyses)))
        outputs = run_stages(rest[len(transfer) :], units)
        return list(map(_answer, range(len(batch)), texts, analyses, outputs))


def _analysed(batch: Sequence[Marked], analyser: Command) -> list[bytes]:
    copied = [{t[m.start : m.end].lower() for m in ms if m.number == UNKNOWN} for t, ms in batch]
    sentences = repairs.restore_capitals(list(map(spans_only, batch)), analyser)
    segments = [stream.encode(sentence, index) for index, sentence in enumerate(sentences)]
    analyses = map(repairs.keep_unknown, copied, run_stages([analyser], segments))
    return list(map(repairs.keep_suffixes, analyses))


def _answer(index: int, source: str, analysis: bytes, output: bytes) -> Marked | None:
    if (answer := stream.decode(repairs.without_notation(source, output), index)) is None:
        return None
    return repairs.with_unknown_marked(analysis, repairs.without_stray_capitals(source, answer))
