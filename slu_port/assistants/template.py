"""A project's files in the new language, with a blank wherever translated words will go.

An adapter walks its project once, and puts a `Blank` in place of each response, value list and list
of examples. Asking the `Template` for a blank is what lists its texts for translation. The texts
and the paths to write are thus known before any work, and writing only fills in the blanks.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from slu_port.assistants.files import PlacedText, ProjectFiles
from slu_port.core.utterance import Utterance
from slu_port.formats.values import merge_lists
from slu_port.lang.tokens import normalise
from slu_port.translators.engine import Context

Entries = Mapping[str, Sequence[str]]
"""A value list: the ways of saying each canonical value."""
RowsBySource = Mapping[tuple[str | None, str], Sequence[Utterance]]
"""New examples, by the intent and the text of the example that they translate."""

_BUTTON = re.compile(r"(?i)/(buttons(List)?|(quick_?)?replies|suggestions|options)/\d+(/\w+)?$")
_MOST_BUTTONS = 20

_Value = TypeVar("_Value")
_Other = TypeVar("_Other")


class ProjectText(NamedTuple):
    """Words to translate, and where they are in the project."""

    kind: Literal["response", "synonym"]
    name: str
    """The response or the canonical value that the words are part of."""
    text: str
    place: str
    """The file and the path within it, such as `domain.yml#/responses/utter_greet/0/text`."""
    by_user: bool = False
    """Whether it is kept among the responses, but is what a user might say."""
    max_chars: int | None = None


@dataclass(frozen=True)
class ProjectTranslation:
    """The new language's words for a project. A text or a value that is missing stays as it was."""

    rows: RowsBySource = field(default_factory=dict)
    texts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Each response's translation, then any variants."""
    wordings: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The new ways of saying each listed value or synonym."""
    reviewed: Collection[str] = ()
    """The values and synonyms whose wordings are a reviewer's."""
    own_lists: Mapping[str, Sequence[str] | None] = field(default_factory=dict)
    """By label, the values that replace its list, or None to keep the list as written."""

    def variants(self, texts: Iterable[str]) -> list[str]:
        """The translations of these responses, with the variants that a reviewer added."""
        return list(dict.fromkeys(new for text in texts for new in self.texts.get(text) or [text]))

    def ways(self, old_way: str) -> Sequence[str]:
        """The new wordings of a listed value or synonym."""
        return self.wordings.get(old_way, [old_way])

    def entries(self, entries: Entries, labels: Collection[str] = ()) -> Entries:
        """Translate the value list of these labels. Values share a wording only if they did before.

        A value whose every wording went to another value is left with none.
        """
        own = [self.own_lists[label] for label in labels if label in self.own_lists]
        if own:
            return entries if own[0] is None else {value: [value] for value in own[0]}
        # A reviewer has the first claim to a wording, then drafts, then what examples say.
        claims = [
            (way not in self.reviewed, rank > 0, value, way, new)
            for value, ways in entries.items()
            for way in ways
            for rank, new in enumerate(self.ways(way))
        ]
        owners = {normalise(value): (value, normalise(value)) for value in reversed(list(entries))}
        result: dict[str, dict[str, str]] = {value: {} for value in entries}
        for *_, value, way, new in sorted(claims, key=lambda claim: claim[:2]):
            owner, owners_way = owners.setdefault(normalise(new), (value, normalise(way)))
            if owner == value or owners_way == normalise(way):
                result[value].setdefault(normalise(new), new)
        return {value: [*ways.values()] for value, ways in result.items()}


def list_contexts(texts: Sequence[ProjectText]) -> dict[str, Context]:
    """Say where each text that users read stands. One in several places has its first context."""
    read = [text for text in texts if text.kind == "response" and not text.by_user]
    messages = dict(_pair_buttons(read))
    buttons = merge_lists((message.place, [button.text]) for button, message in messages.items())
    contexts: dict[str, Context] = {}
    for text in read:
        message = messages.get(text, text)
        above = ("" if message == text else message.text) if text in messages else None
        listed = buttons.get(message.place, ())[:_MOST_BUTTONS]
        known = contexts.get(key := text.text.strip(), Context(text.name, listed, above))
        limit = min(filter(None, (known.max_chars, text.max_chars)), default=None)
        contexts[key] = known._replace(max_chars=limit)
    return contexts


def _pair_buttons(texts: Sequence[ProjectText]) -> Iterator[tuple[ProjectText, ProjectText]]:
    """Pair each button with the text beside its list, or else the last of its name, or itself."""
    beside = {text.place.rpartition("/")[0]: text for text in reversed(texts)}
    last: dict[str, ProjectText] = {}
    for text in texts:
        if button := _BUTTON.search(text.place):
            yield text, beside.get(text.place[: button.start()]) or last.get(text.name, text)
        else:
            last[text.name] = text


class Filling:
    """One filling of a template's blanks: the translation, and what has been used of it."""

    def __init__(self, translation: ProjectTranslation) -> None:
        self.translation = translation
        self.filled: dict[Blank[Any], Any] = {}
        self.written = set[Utterance]()
        self.advice: list[tuple[str, Iterable[str]]] = []
        """Like `Template.advice`, for what depends on the translation."""

    def examples(
        self, sources: Iterable[Utterance], among: RowsBySource | None = None
    ) -> list[Utterance]:
        """The translations of these examples, less any that are written elsewhere already."""
        rows = self.translation.rows if among is None else among
        found = (row for source in sources for row in rows.get((source.intent, source.text), ()))
        new = list(dict.fromkeys(row for row in found if row not in self.written))
        self.written.update(new)
        return new

    def entries(self, entries: Entries, labels: Collection[str] = ()) -> Entries:
        """Translate a value list. A value that is left with no wording keeps its old one."""
        new = self.translation.entries(entries, labels)
        unsaid = [value for value, ways in new.items() if not ways]
        self.advice.append(
            ("These values were translated as others, so give each a synonym", unsaid)
        )
        return {value: ways or [value] for value, ways in new.items()}


class Blank(Generic[_Value]):
    """A part of the new project that is known only once there is a translation."""

    def __init__(self, compute: Callable[[Filling], _Value]) -> None:
        self._compute = compute

    def fill(self, filling: Filling) -> _Value:
        """Compute the part, at most once for each filling."""
        if self not in filling.filled:
            filling.filled[self] = self._compute(filling)
        return filling.filled[self]

    def then(self, convert: Callable[[_Value], _Other]) -> "Blank[_Other]":
        """A blank for this one's value in another shape, such as the platform's own."""
        return Blank(lambda filling: convert(self.fill(filling)))


class Template:
    """The files that differ in the new language, their texts, and the owner's tasks.

    Its methods take each text as a `PlacedText`, which `ProjectFiles.read_placed_json` gives.
    """

    def __init__(self, source: ProjectFiles) -> None:
        self._source = source
        self.files: dict[str, Blank[bytes | None]] = {}
        """New and changed files. One that is filled with None turned out to need no change."""
        self.dropped = set[str]()
        """The source's files that the new project goes without."""
        self.texts: list[ProjectText] = []
        """Every text at every place, in the order of the walk."""
        self.advice: list[tuple[str, Iterable[str]]] = []
        """Each task for the owner, with the things that it is about."""

    def add_json(self, path: str, document: Any, like: str) -> None:
        """Add a JSON file, laid out like one of the source's. Blanks may lie at any depth in it."""
        self.files[path] = Blank(
            lambda filling: self._source.encode_json_like(like, document, lambda b: b.fill(filling))
        )

    def advise(self, things: Iterable[str], advice: str) -> None:
        """Tell the owner of things that are still bound to the old language, if there are any."""
        self.advice.append((advice, list(map(str, things))))

    def examples(self, sources: Sequence[Utterance]) -> Blank[list[Utterance]]:
        """A blank for the translations of these examples."""
        return Blank(lambda filling: filling.examples(sources))

    def response(self, name: str, text: PlacedText, **about: Any) -> Blank[str]:
        """A blank for one text that users read. `about` are further fields of `ProjectText`."""
        return self.variants(name, [text], **about).then(lambda texts: texts[0])

    def variants(self, name: str, texts: Iterable[PlacedText], **about: Any) -> Blank[list[str]]:
        """A blank for texts of which the assistant shows one. A reviewer may add to them."""
        old = list(texts)
        self.texts += [ProjectText("response", str(name), str(t), t.place, **about) for t in old]
        return Blank(lambda filling: filling.translation.variants(old))

    def responses_in(self, name: str, data: Any, keys: Collection[str], key: str = "") -> Any:
        """Copy JSON data, with a blank for each text that is under one of these keys."""
        if isinstance(data, dict):
            return {key: self.responses_in(name, item, keys, key) for key, item in data.items()}
        if isinstance(data, list):
            return [self.responses_in(name, item, keys, key) for item in data]
        return self.response(name, data) if isinstance(data, PlacedText) and key in keys else data

    def entries(self, entries: Entries, labels: Collection[str] = ()) -> Blank[Entries]:
        """A blank for a list whose values keep their names, and gain new wordings."""
        self.add_wordings(entries)
        return Blank(lambda filling: filling.entries(entries, labels))

    def values(self, values: Iterable[str], labels: Collection[str] = ()) -> Blank[list[str]]:
        """A blank for a list of plain values, which their translations replace."""
        self.add_wordings(entries := {value: [value] for value in values})
        return Blank(lambda filling: filling.translation.entries(entries, labels)).then(
            lambda new: list(dict.fromkeys(way for ways in new.values() for way in ways))
        )

    def add_wordings(self, entries: Mapping[str, Sequence[Any]]) -> None:
        """List each wording of a value list for translation, once."""
        self.texts += {
            way: ProjectText("synonym", str(value), str(way), way.place)
            for value, ways in entries.items()
            for way in ways
        }.values()
