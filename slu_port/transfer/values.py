"""What becomes of a span's words: they are translated, kept, or replaced by local values."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import cycle

from msgspec.structs import replace

from slu_port.core.errors import SettingsError
from slu_port.core.files import read_lines
from slu_port.core.utterance import Segment
from slu_port.core.versions import Version, are_apart
from slu_port.lang.numbers import Numbers
from slu_port.transfer.ported import Outcome, distinct
from slu_port.transfer.settings import TransferSettings


def read_local_values(assignments: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """`TransferSettings.replace` from `LABEL=FILE` texts. Each file holds one value a line."""
    values = {}
    for assignment in assignments:
        label, _, path = assignment.partition("=")
        if not (label and path):
            raise SettingsError(f"--replace {assignment}: write LABEL=FILE, as in city=cities.txt")
        values[label] = tuple(line.strip() for line in read_lines(path) if line.strip())
    return values


def with_value_policies(
    outcomes: Sequence[Outcome],
    settings: TransferSettings,
    language: str,
    names: Collection[tuple[str, str]] = (),
) -> list[Outcome]:
    """Kept values are put back as written. Local values are dealt out in turn, to use them all.

    `names` are single values to keep, each with its label. A number in any span stays whole.
    """
    local = {label: cycle(values) for label, values in settings.replace.items()}
    numbers, results = Numbers.learn((each.source for each in outcomes), language), []
    for outcome in outcomes:
        outcome = replace(outcome, versions=tuple(_whole(v, numbers) for v in outcome.versions))
        words = {}
        for number, span in enumerate(outcome.source.spans):
            if span.label in local:
                # The source's canonical value would be untrue of another value.
                words[number] = Segment(next(local[span.label]).strip(), replace(span, value=None))
            elif span.label in settings.keep or (span.label, outcome.source.surface(span)) in names:
                words[number] = Segment(outcome.source.surface(span), span)
        if words:
            versions = distinct(_reworded(version, words) for version in outcome.versions)
            outcome = replace(outcome, versions=versions)
        results.append(outcome)
    return results


def _whole(version: Version, numbers: Numbers) -> Version:
    """The version with what a translator or an aligner left outside a span, such as a sign."""
    row = version.row
    spans = [numbers.widened(row.text, span, row.spans) for span in row.spans]
    places = {n: (span.start, span.end) for n, span in zip(version.origins, spans, strict=True)}
    return version.moved(places) if places != version.places and are_apart(places) else version


def _reworded(version: Version, words: Mapping[int, Segment]) -> Version:
    """The version with other words for some spans, given by their position in the source."""
    origins = iter(version.origins)
    segments = [
        words.get(next(origins), segment) if segment.span else segment
        for segment in version.row.segments()
    ]
    return replace(version, row=version.row.with_segments(segments))
