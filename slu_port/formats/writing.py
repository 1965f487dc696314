"""Writing a corpus in any format, and saying what the format could not hold."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from slu_port.core.corpus import Corpus
from slu_port.core.errors import OutputError
from slu_port.core.files import StrPath
from slu_port.core.utterance import Utterance
from slu_port.formats.registry import FORMATS, named_format, output_format

_SPAN_FIELDS = {"value": "values", "role": "roles", "group": "groups", "confidence": "confidences"}


def write_corpus(
    corpus: Corpus | Iterable[Utterance], path: StrPath, *, format: str | None = None
) -> list[str]:
    """Write atomically, in the format that the name implies. Returns a note for each loss."""
    whole = corpus if isinstance(corpus, Corpus) else Corpus(tuple(corpus))
    format = format or output_format(Path(path))
    codec = named_format(format).codec()
    fitted = [codec.fit(utterance) for utterance in whole]
    kept = tuple(utterance for utterance in fitted if utterance is not None)
    if not kept and format != "jsonl":
        raise OutputError(
            f"{path}: no utterance can be written, as in {format} each {_needs(format)}; "
            "choose another format"
        )
    notes = codec.write(replace(whole, utterances=kept, format=format), Path(path))
    losses = [*_row_losses(whole, fitted, format), *_list_losses(whole, format), *(notes or ())]
    return [f"{format}: {loss}" for loss in losses]


def native_name(format: str) -> str:
    """A fitting file or folder name for a ported corpus in this format, or else JSON lines."""
    return FORMATS.get(format, FORMATS["jsonl"]).native_name


def _needs(format: str) -> str:
    return "needs words and an intent" if format in ("rasa", "snips") else "needs words"


def _row_losses(corpus: Corpus, fitted: list[Utterance | None], format: str) -> Iterator[str]:
    counts: Counter[str] = Counter()
    first: dict[str, int] = {}
    for index, (before, after) in enumerate(zip(corpus, fitted, strict=True)):
        if after is not before:
            left_out = {f"left out, as each {_needs(format)}"}
            for loss in left_out if after is None else set(_differences(before, after)):
                counts[loss] += 1
                first.setdefault(loss, index)
    for loss, count in sorted(counts.items()):
        where = f"{count:,} of {len(corpus):,} utterances, first at {corpus.place(first[loss])}"
        yield f"{loss} ({where})"


def _differences(before: Utterance, after: Utterance) -> Iterator[str]:
    if str(before.id) != str(after.id):
        yield "ids are not kept"
    if before.intent != after.intent:
        yield "intent names are changed"
    if before.intent_confidence != after.intent_confidence:
        yield "confidences are not kept"
    if before.text != after.text:
        yield "spacing or brackets in the text are changed"
    if len(before.spans) != len(after.spans):
        yield "spans without a token of their own are left out"
        return
    for old, new in zip(before.spans, after.spans, strict=True):
        if old.label != new.label:
            yield "characters in labels are replaced by underscores"
        measure: Callable[[str], int] = len if before.text == after.text else _letters
        if measure(after.surface(new)) != measure(before.surface(old)):
            yield "span edges are moved onto whole tokens"
        for name, plural in _SPAN_FIELDS.items():
            if getattr(old, name) not in (None, getattr(new, name)):
                yield f"{plural} are not kept"


def _letters(text: str) -> int:
    return len("".join(text.split()))


def _list_losses(corpus: Corpus, format: str) -> Iterator[str]:
    held = named_format(format).resources
    for name in ("synonyms", "lookups", "regexes"):
        if name not in held and (lists := getattr(corpus.resources, name)):
            yield f"{name} are not kept ({len(lists):,} lists)"
