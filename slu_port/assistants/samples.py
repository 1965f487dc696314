"""Samples with placeholders, such as `my colour is {Color}`, as Lex and Alexa have them.

A sample is filled with real values to be translated and learned from, and is then written back
with its placeholders.
"""

import re
import zlib
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import regex

from slu_port.assistants.project import Project
from slu_port.assistants.template import Blank, Entries, Template
from slu_port.core.errors import SettingsError
from slu_port.core.languages import base_language, language_tag
from slu_port.core.utterance import Segment, Span, Utterance
from slu_port.lang.identifying import find_closest_locale
from slu_port.lang.words import list_slot_values

MAX_VALUE_CHARS = 140
"""Both platforms refuse a longer value or synonym."""

# Alexa once had `{an example|Slot}`.
_SLOT = re.compile(r"\{(?:[^{}|]*\|)?\s*([^{}|]+?)\s*\}")
_ROWS_PER_SAMPLE = 3
# A sample may have letters, abbreviations' full stops, underscores, apostrophes and hyphens.
_ALLOWED = regex.compile(
    r"""\{[^{}]+\} | (?:\p{L}\.){2,} | \d+(?:[.,:]\d+)+
    | [\p{L}\p{M}\d_]+ (?:['-][\p{L}\p{M}\d_]+)* (?:'(?=\{))?""",
    regex.VERBOSE,
)


class SampleProject(Project):
    """A project whose examples are samples, in which each intent may use only its own slots."""

    @cached_property
    @abstractmethod
    def slots(self) -> dict[str, dict[str, str]]:
        """By intent, the type of each of its slots."""

    @cached_property
    def types(self) -> dict[str, str]:
        """The type of each slot of any intent."""
        return {slot: name for slots in self.slots.values() for slot, name in slots.items()}

    def choose_target_locale(
        self, held: Collection[str], offered: Collection[str], name: str
    ) -> str:
        """Choose the locale to write. A bare language gets the one that the project has begun."""
        is_bare = language_tag(self.target) == base_language(self.target)
        begun = find_closest_locale(self.target, held) if is_bare else None
        if found := begun or find_closest_locale(self.target, offered):
            return found
        raise SettingsError(
            f"{name} has no locale for {self.target}, only {', '.join(sorted(offered))}. To port "
            "the examples alone, first `convert` the project to a .jsonl file"
        )

    def to_form(self, row: Utterance) -> str | None:
        sample = self.to_sample(row)
        return sample and sample.lower()

    def to_sample(self, row: Utterance) -> str | None:
        """Put a row's placeholders back. None unless each is its intent's slot, used once."""
        labels, slots = [span.label for span in row.spans], self.slots.get(row.intent or "", ())
        if len(set(labels)) < len(labels) or not set(labels).issubset(slots):
            return None
        pieces = (
            f"{{{span.label}}}" if span else re.sub("[{}]", " ", text)
            for text, span in row.segments()
        )
        return tidy_sample("".join(pieces)) or None

    def lay_out_samples(self, rows: Sequence[Utterance], template: Template) -> Blank[list[str]]:
        """A blank for the samples that these rows' translations make."""
        return template.examples(rows).then(lambda new: [*filter(None, map(self.to_sample, new))])


def fill_samples(
    samples: Iterable[str],
    intent: str,
    types: Mapping[str, str],
    lists: Mapping[str, Entries],
    language: str,
) -> list[Utterance]:
    """Make a few rows of each sample. `types` gives each slot's list, or its built-in type."""
    values = {s: list_slot_values(s, name, lists.get(name), language) for s, name in types.items()}
    return [row for sample in samples for row in _fill_sample(sample, intent, values)]


def tidy_sample(sample: str) -> str:
    """Remove the punctuation that a sample may not have, and put spaces around placeholders."""
    return " ".join(_ALLOWED.findall(sample.replace("’", "'")))


def _fill_sample(
    sample: str, intent: str, values: Mapping[str, Sequence[str]]
) -> Iterator[Utterance]:
    """Fill a sample's slots. Its hash picks the values, so editing one sample changes no other."""
    pieces = _SLOT.split(" ".join(sample.split()))
    first = zlib.crc32(sample.encode())
    most_values = max((len(values.get(slot, [0])) for slot in pieces[1::2]), default=1)
    count = min(_ROWS_PER_SAMPLE, most_values)
    for turn in range(count if any(pieces) else 0):
        segments = [Segment(pieces[0], None)]
        for number, (slot, after) in enumerate(zip(pieces[1::2], pieces[2::2], strict=True)):
            choices = values.get(slot) or [slot]
            step = max(1, len(choices) // count)
            words = choices[(first + number + turn * step) % len(choices)]
            segments += [Segment(words, Span(0, 0, slot)), Segment(after, None)]
        yield Utterance(text="", intent=intent).with_segments(segments)
