"""What becomes of values: a span's words, and the synonyms and lists that travel with a corpus.

Values are translated, unless the settings keep them as written or replace them by local ones.
"""

import dataclasses
import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import cycle

from msgspec.structs import replace

from slu_port.core.corpus import Corpus, Resources
from slu_port.core.errors import SettingsError
from slu_port.core.files import read_lines
from slu_port.core.rows import Origin, Row, Use
from slu_port.core.utterance import Segment
from slu_port.formats.values import merge_lists
from slu_port.lang.numbers import Numbers
from slu_port.lang.tokens import normalise
from slu_port.transfer.edges import widen_numbers
from slu_port.transfer.outcomes import Outcome
from slu_port.transfer.settings import TransferSettings

_log = logging.getLogger(__name__)

_Ways = Mapping[str, tuple[str, ...]]
_Wordings = Callable[[str], Iterable[str]]
"""From a way of saying a value in the source language, to its ways in the new one."""


def read_local_values(assignments: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Read `TransferSettings.replace` from `LABEL=FILE` texts. Each file holds one value a line."""
    values = {}
    for assignment in assignments:
        label, _, path = assignment.partition("=")
        if not (label and path):
            raise SettingsError(f"--replace {assignment}: write LABEL=FILE, as in city=cities.txt")
        values[label] = tuple(line.strip() for line in read_lines(path) if line.strip())
    return values


def apply_value_policies(
    outcomes: Sequence[Outcome],
    settings: TransferSettings,
    language: str,
    names: Collection[tuple[str, str]] = (),
) -> list[Outcome]:
    """Put kept values back as written, and deal local values out in turn, to use them all.

    `names` are single values to keep, each with its label. A number in any span stays whole.
    """
    local = {label: cycle(values) for label, values in settings.replace.items()}
    numbers, results = Numbers.learn((each[0].original for each in outcomes), language), []
    for outcome in outcomes:
        source, words = outcome[0].original, {}
        for number, span in enumerate(source.spans):
            if span.label in local:
                # The source's canonical value would be untrue of another value.
                words[number] = Segment(next(local[span.label]).strip(), replace(span, value=None))
            elif span.label in settings.keep or (span.label, source.surface(span)) in names:
                words[number] = Segment(source.surface(span), span)
        results.append([_reword_spans(widen_numbers(row, numbers), words) for row in outcome])
    return results


def _reword_spans(row: Row, words: Mapping[int, Segment]) -> Row:
    """Put other words into some spans, which are given by their position in the source."""
    if not words:
        return row
    numbers = iter(row.span_sources)
    segments = [
        words.get(next(numbers), segment) if segment.span else segment
        for segment in row.utterance.segments()
    ]
    return replace(row, utterance=row.utterance.with_segments(segments))


def port_resources(corpus: Corpus, rows: Iterable[Row], settings: TransferSettings) -> Resources:
    """Word the corpus's value lists as these rows do. Canonical values and regexes do not change.

    A value with no translation stays as written, and one that a reviewer rejected is left out.
    """
    wordings: dict[str, list[str]] = {}
    for row in rows:
        if row.kind == "synonym" and (Use.FIT in row.use or row.origin == Origin.PERSON):
            wordings.setdefault(row.original.text, []).extend([row.text] if row.use else [])
    return _reword_lists(
        corpus.resources, settings, lambda way: wordings.get(way, [way]), keep_originals=True
    )


def warn_of_gaps(corpus: Corpus, rows: Sequence[Row], settings: TransferSettings) -> None:
    """Tell the user of the values that got no wording of their own among these `synonym` rows."""
    wordings = merge_lists((row.original.text, [row.text]) for row in rows)
    if left := [
        text for text in list_resource_texts(corpus.resources, settings) if text not in wordings
    ]:
        _log.warning(
            "%d synonyms and listed values, such as %r, have no translation and stay as written",
            len(left),
            left[0],
        )
    _warn_of_shared(corpus.resources, settings, lambda way: wordings.get(way, ()))


def project_resources(corpus: Corpus, rows: Iterable[Row], settings: TransferSettings) -> Resources:
    """Word the value lists with no translator: as the spans that held each value now are."""
    wordings = merge_lists(
        (normalise(row.original.surface(original)), [row.utterance.surface(span)])
        for row in rows
        for original, span in row.pair_spans()
        if span.label not in settings.replace
    )

    def find(way: str) -> Sequence[str]:
        return wordings.get(normalise(way), ())

    if left := [text for text in list_resource_texts(corpus.resources, settings) if not find(text)]:
        _log.warning(
            "%d synonyms and listed values, such as %r, are in no translated utterance and are "
            "left out; --keep LABEL keeps a label's list as written",
            len(left),
            left[0],
        )
    _warn_of_shared(corpus.resources, settings, find)
    return _reword_lists(corpus.resources, settings, find, keep_originals=bool(settings.keep))


def list_resource_texts(resources: Resources, settings: TransferSettings) -> list[str]:
    """The synonyms and listed values that each translator is asked for."""
    lists = [
        values for label, values in resources.lookups.items() if label not in settings.verbatim
    ]
    lists += _list_ways(resources, settings).values()
    return list(dict.fromkeys(text for texts in lists for text in texts))


def _reword_lists(
    resources: Resources, settings: TransferSettings, find: _Wordings, *, keep_originals: bool
) -> Resources:
    lookups = {
        label: values if label in settings.keep else _reword(values, find)
        for label, values in resources.lookups.items()
    }
    ways = _list_ways(resources, settings)
    translations = {value: _reword(known, find) for value, known in ways.items()}
    synonyms = _drop_shared(translations, ways if keep_originals else {})
    return dataclasses.replace(
        resources, synonyms=synonyms, lookups=merge_lists(lookups.items()) | settings.replace
    )


def _reword(ways: Iterable[str], find: _Wordings) -> tuple[str, ...]:
    return _drop_repeats(wording for way in ways for wording in find(way))


def _list_ways(resources: Resources, settings: TransferSettings) -> _Ways:
    """The source language's ways of saying each canonical value, itself included."""
    ways = {value: _drop_repeats((value, *others)) for value, others in resources.synonyms.items()}
    known = {normalise(way) for listed in ways.values() for way in listed}
    for label in sorted(resources.lookups.keys() - resources.open_labels - settings.verbatim):
        listed = resources.lookups[label]
        ways |= {value: (value,) for value in listed if normalise(value) not in known}
    return ways


def _drop_shared(translations: _Ways, originals: _Ways) -> _Ways:
    """Drop each translation that two values share. The `originals` are added for kept spans."""
    claims = Counter(normalise(way) for ways in translations.values() for way in ways)
    synonyms = {}
    for value, ways in translations.items():
        new = [way for way in ways if claims[normalise(way)] == 1]
        old = [way for way in originals.get(value, ()) if not claims[normalise(way)]]
        synonyms[value] = tuple(way for way in (*new, *old) if way != value)
    return synonyms


def _warn_of_shared(resources: Resources, settings: TransferSettings, find: _Wordings) -> None:
    translations = (_reword(ways, find) for ways in _list_ways(resources, settings).values())
    claims = Counter(normalise(way) for ways in translations for way in ways)
    if shared := [way for way, count in claims.items() if count > 1]:
        _log.warning(
            "%d translations, such as %r, fit several canonical values and are no one's synonym",
            len(shared),
            shared[0],
        )


def _drop_repeats(texts: Iterable[str]) -> tuple[str, ...]:
    by_form: dict[str, str] = {}
    for text in texts:
        by_form.setdefault(normalise(text), text)
    return tuple(by_form.values())
