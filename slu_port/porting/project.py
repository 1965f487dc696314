"""The user's whole assistant in the new language: its texts, its value lists and its files."""

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from slu_port.assistants.project import Project, Text, Translation
from slu_port.assistants.writing import write_project_files
from slu_port.core.utterance import Utterance
from slu_port.core.versions import Version, Versions
from slu_port.formats.values import merge_lists
from slu_port.lang.identifying import is_in_language
from slu_port.lang.punctuation import punctuate
from slu_port.lang.tokens import normalise, spoken_words
from slu_port.porting.trusted import MIN_TRUST, Chosen, choose
from slu_port.review.items import Item
from slu_port.review.loop import Review
from slu_port.transfer.requests import translate_all
from slu_port.transfer.settings import TransferSettings
from slu_port.translators.file import MissingEntriesError
from slu_port.translators.protocol import Translator

OUTPUT_NAMES = ("project", "project.zip")

_MOST_NAMES_TO_REVIEW = 50
_MOST_PRINTED_CHARS = 1000
_MIN_WORDING_SHARE, _SAME_WORDS = 0.25, 0.8


class Response(msgspec.Struct, frozen=True):
    """A text that users will read. `translator` is empty where it is still in the old language."""

    name: str
    source: str
    translation: str
    translator: str


class ProjectResult(msgspec.Struct, frozen=True, kw_only=True):
    """What was written to `project/`, and what its owner has yet to do."""

    platform: str
    source_examples: int
    examples: int
    left_out: dict[str, int]
    """The source examples that have no version in the project, by reason."""
    values: int
    responses: int
    unreviewed: tuple[Response, ...]
    to_do: tuple[str, ...]
    """What is still bound to the old language, and the copied files that may hold secrets."""
    left_behind: tuple[str, ...] = ()
    """Every file that was not copied. A name that ends in a slash is a whole folder."""

    def summary(self) -> list[str]:
        """Sentences for the user."""
        lines = [
            f"Examples in project/: {self.examples:,}, for {self.source_examples:,} in the source. "
            f"Listed values: {self.values:,}. Responses: {self.responses:,}."
        ]
        if reasons := [f"{count:,} {reason}" for reason, count in self.left_out.items()]:
            lines.append(f"Source examples left out of it: {', '.join(reasons)}.")
        if self.unreviewed:
            lines.append(
                f"Unreviewed responses, which users will read: {len(self.unreviewed):,}. "
                "They come first in the review sheet."
            )
        left = [f"Not copied: {', '.join(self.left_behind)}"] if self.left_behind else []
        more = " and more, which the report lists"
        return lines + [
            textwrap.shorten(line, _MOST_PRINTED_CHARS, placeholder=more, break_on_hyphens=False)
            + "."
            for line in (*left, *self.to_do)
        ]


def review_items(project: Project) -> list[Item]:
    """The responses and listed values, as yet without drafts."""

    def item(text: Text) -> Item:
        keep = re.finditer(project.placeholder, text.text) if text.kind == "response" else ()
        return Item(text.kind, Utterance(text=text.text), text.name, keep=tuple(m[0] for m in keep))

    return list(map(item, project.texts))


def drafted_items(project: Project, translators: Sequence[Translator]) -> list[Item]:
    """`review_items`, each with the draft of the first translator that kept its placeholders.

    A response that a translator left as it was also goes on to the next. A long list of names
    that stay as they are would bury the rest of the sheet, and is left out.
    """
    items, source = review_items(project), project.corpus.language or project.source or "und"
    drafts = {
        item: replace(item, draft=item.source, trust=1.0, translator="the project")
        for item in items
        if item.kind == "response" and is_in_language(item.source.text, project.target, source)
    }
    waiting = [item for item in items if item not in drafts]
    for translator in translators:
        for item, text in _translated(project, translator, waiting).items():
            draft, trust = Utterance(text=text), _share_translated(item, text)
            if item not in drafts or trust:
                drafts[item] = replace(item, draft=draft, trust=trust, translator=translator.name)
        waiting = [
            item
            for item in waiting
            if item not in drafts or (item.kind == "response" and not drafts[item].trust)
        ]
    drafted = [drafts.get(item, item) for item in items]
    others = [item for item in drafted if not _is_unchanged_name(item)]
    return others if len(drafted) - len(others) > _MOST_NAMES_TO_REVIEW else drafted


def write_project(
    project: Project,
    versions: Sequence[Versions],
    rewrites: Iterable[Utterance],
    drafts: Sequence[Item],
    review: Review,
    settings: TransferSettings,
    folder: Path,
) -> ProjectResult:
    """Write `project/` in the folder. The versions have their verdicts already, the drafts not."""
    drafted = {(item.kind, item.source): item for item in drafts}
    items = [drafted.get((item.kind, item.source), item) for item in review_items(project)]
    responses, values = ([i for i in items if i.kind == kind] for kind in ("response", "synonym"))
    versions = [
        each for each in versions if not (each.source and project.is_kept(each.source.intent))
    ]
    versions = _doubting_stray_values([_as_written(group, project) for group in versions], values)
    choice = choose(versions, rewrites, project.present(), project.form)
    translation = Translation(
        rows=_by_source(choice.chosen, project),
        texts={item.source.text: _response(item, review) for item in responses},
        wordings=_wordings(values, review, choice.chosen),
        reviewed={item.source.text for item in values if review.verdict(item)},
        own_lists=dict.fromkeys(settings.keep) | settings.replace,
    )
    unreviewed = [item for item in responses if not _reviewed(item, review)]
    written = write_project_files(
        project, translation, folder, _gaps(project, unreviewed, choice.chosen)
    )
    return ProjectResult(
        platform=project.platform,
        source_examples=len(
            {(row.intent, project.form(row) or row.text) for row in project.corpus}
        ),
        examples=written.examples,
        left_out=dict(choice.left_out.most_common()),
        values=len(values),
        responses=len(responses),
        unreviewed=tuple(
            Response(
                item.place, item.source.text, (item.draft or item.source).text, item.translator
            )
            for item in unreviewed
        ),
        to_do=written.to_do,
        left_behind=written.left_behind,
    )


def _translated(project: Project, translator: Translator, items: Sequence[Item]) -> dict[Item, str]:
    """The usable translations, with the white space that was around their sources."""
    texts = [item.source.text.strip() for item in items]
    try:
        replies = translate_all(translator, texts)
    except MissingEntriesError as error:  # a file of translations may cover the examples alone
        replies = translate_all(translator, set(texts).difference(error.missing))
    usable = {}
    for item, text in zip(items, texts, strict=True):
        reply = replies.get(text)
        if reply and item.kind == "synonym":
            usable[item] = reply
        elif reply and _placeholders(project, reply) == _placeholders(project, text):
            usable[item] = item.source.text.replace(text, punctuate(reply, text, project.target))
    return usable


def _is_unchanged_name(item: Item) -> bool:
    return item.kind == "synonym" and item.place[:1].isupper() and item.draft == item.source


def _placeholders(project: Project, text: str) -> list[str]:
    return sorted(match[0] for match in re.finditer(project.placeholder, text))


def _share_translated(item: Item, text: str) -> float:
    """How much of the source is gone from a draft. This orders the sheet, the least first."""
    source = item.source.text
    for literal in item.keep:
        source = source.replace(literal, " ")
    words = set(spoken_words(source))
    return len(words.difference(spoken_words(text))) / (len(words) or 1)


def _reviewed(item: Item, review: Review) -> list[str]:
    verdict = review.verdict(item)
    return [row.text for row in verdict.rows] if verdict else []


def _response(item: Item, review: Review) -> list[str]:
    """Users need some answer, so a rejected draft stands until it is corrected."""
    source = item.source.text
    said = [source.replace(source.strip(), text.strip()) for text in _reviewed(item, review)]
    return said or [(item.draft or item.source).text]


def _said(source: Utterance | None, version: Version) -> Iterator[tuple[str, str]]:
    """The normalised words of each span in the source, and what they became."""
    for origin, span in zip(version.origins, version.row.spans, strict=False):
        if source:
            yield normalise(source.surface(source.spans[origin])), version.row.surface(span)


def _doubting_stray_values(versions: Sequence[Versions], items: Iterable[Item]) -> list[Versions]:
    """A listed value's wording in an example becomes its synonym, so it must be a likely one.

    One that is rare, and no form of a common one, is more often a misplaced span.
    """
    from rapidfuzz.distance.Indel import normalized_similarity

    counts = {normalise(item.source.text): Counter[str]() for item in items}
    for group in versions:
        for way, new in (pair for v in group.targets for pair in _said(group.source, v)):
            counts.get(way, Counter())[normalise(new)] += 1

    @cache
    def is_stray(way: str, new: str) -> bool:
        said = counts.get(way, Counter())
        common = [each for each, n in said.items() if n >= _MIN_WORDING_SHARE * max(said.values())]
        likeness = (
            normalized_similarity(each, normalise(new)) * (each.count(" ") == new.count(" "))
            for each in common
        )
        return max(likeness, default=1) < _SAME_WORDS

    def judged(source: Utterance | None, version: Version) -> Version:
        has_stray = any(is_stray(*pair) for pair in _said(source, version))
        return replace(version, trust=version.trust * MIN_TRUST / 2) if has_stray else version

    return [Versions(g.source, tuple(judged(g.source, v) for v in g.targets)) for g in versions]


def _wordings(
    items: Iterable[Item], review: Review, chosen: Iterable[Chosen]
) -> dict[str, list[str]]:
    """A value's draft, and the ways that the examples say it. A name is also kept as it was."""
    used = merge_lists((way, [new]) for each in chosen for way, new in _said(*each))
    wordings = {}
    for item in items:
        way, draft = item.source.text, (item.draft or item.source).text
        drafted = [draft, *used.get(normalise(way), ()), *([way] if way[:1].isupper() else [])]
        wordings[way] = _reviewed(item, review) if review.verdict(item) else drafted
    return wordings


def _as_written(group: Versions, project: Project) -> Versions:
    """An example that is in the new language already needs no translation."""
    row, source = group.source, project.corpus.language or project.source or "und"
    if (
        row
        and all(v.translator for v in group.targets)
        and is_in_language(row.text, project.target, source)
    ):
        return Versions(row, (Version(row, "given", 1.0),))
    return group


def _by_source(
    chosen: Iterable[Chosen], project: Project
) -> Mapping[tuple[str | None, str], list[Utterance]]:
    """A speaker's rewrites go with their intent's first example."""
    firsts = {row.intent: row for row in reversed(project.corpus)}
    rows = defaultdict(list)
    for source, version in chosen:
        if place := source or firsts.get(version.row.intent):
            rows[place.intent, place.text].append(version.row)
    return rows


def _gaps(
    project: Project, unreviewed: Iterable[Item], chosen: Iterable[Chosen]
) -> dict[str, list[str]]:
    return {
        "No translator gave these responses whole, so they are still in the old language": [
            item.place for item in unreviewed if item.draft is None
        ],
        "For want of a usable translation, these intents keep examples in the old language": [
            str(each.version.row.intent) for each in chosen if each.version.method == "untranslated"
        ],
        "These intents had examples in the new language, and got no more": [
            str(row.intent) for row in project.present()
        ],
    }
