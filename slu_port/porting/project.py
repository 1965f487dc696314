"""The user's whole assistant in the new language: its examples, responses and value lists."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from slu_port.assistants.choosing import MIN_TRUST, choose_examples
from slu_port.assistants.project import Project
from slu_port.assistants.template import ProjectText, ProjectTranslation
from slu_port.core.rows import Origin, Row, RowKind, Use, group_rows, rows_for
from slu_port.core.threads import map_in_threads
from slu_port.core.utterance import Utterance
from slu_port.formats.values import merge_lists
from slu_port.lang.identifying import is_in_language
from slu_port.lang.tokens import normalise
from slu_port.porting.results import ProjectResult, UnreviewedResponse
from slu_port.porting.table import keep_fit, make_text_rows, translate_texts
from slu_port.review.items import Item, quote_some
from slu_port.transfer.responses import CHECK_FIGURES, Responding, needs_figure_check
from slu_port.transfer.settings import TransferSettings
from slu_port.translators.engine import ResponseBrief
from slu_port.translators.shield.translator import Shielded

if TYPE_CHECKING:
    from slu_port.models.neural.encoder import Encoder

OUTPUT_NAMES = ("project", "project.zip")

_MOST_NAMES_TO_REVIEW = 50
_MIN_WORDING_SHARE, _SAME_WORDS = 0.25, 0.8


def list_project_items(project: Project) -> list[Item]:
    """List the responses and values for the review."""

    def part(text: ProjectText) -> str:
        if text.kind != "response":
            return ""
        context = project.contexts.get(text.text.strip())
        return "sample" if context is None else "button" * (context.button_of is not None)

    return [
        Item(text.kind, Utterance(text=text.text), text.name, project.placeholder, part(text))
        for text in project.texts
    ]


def translate_project(
    project: Project,
    translators: Sequence[Shielded],
    brief: ResponseBrief,
    encoder: "Encoder | None" = None,
) -> list[Row]:
    """Make the rows of the responses and values. A response in the new language stays as it is."""
    language, contexts = _get_old_language(project), project.contexts
    sources = [
        replace(row, language=project.target)
        if row.kind == "response" and _is_in_new_language(row, project)
        else row
        for row in make_text_rows(list_project_items(project), language)
    ]
    read, said = list[Row](), list[Row]()
    for row in (row for row in sources if row.language != project.target):
        (read if row.kind == "response" and row.text.strip() in contexts else said).append(row)
    brief = brief._replace(contexts=contexts)
    responding = Responding(language, project.target, brief, project.placeholder, encoder)
    translate = partial(
        translate_texts, said, language=project.target, placeholder=project.placeholder
    )
    others = map_in_threads(translate, translators, len(translators))
    return [*sources, *chain(*others), *responding.translate(read, translators)]


def drop_unchanged_names(drafts: Mapping[Item, Row | None]) -> Mapping[Item, Row | None]:
    """Leave out the names that stay as they are, if they are so many that they bury the sheet."""
    others = {
        item: draft
        for item, draft in drafts.items()
        if not (
            draft
            and item.kind == "synonym"
            and item.name[:1].isupper()
            and draft.utterance == item.source
        )
    }
    return others if len(drafts) - len(others) > _MOST_NAMES_TO_REVIEW else drafts


def write_project(
    project: Project,
    table: Sequence[Row],
    drafts: Mapping[Item, Row | None],
    settings: TransferSettings,
    folder: Path,
) -> ProjectResult:
    """Write `project/` in the folder. `drafts` holds the chosen row of each response and value."""
    responses, values = (
        {item: draft for item, draft in keep_fit(drafts).items() if item.kind == kind}
        for kind in ("response", "synonym")
    )
    examples = _doubt_stray_values(_select_examples(table, project), values)
    choice = choose_examples(examples, project.read_present(), project.to_form)
    reviewed_texts, reviewed_values = (
        _collect_reviewed(table, "response"),
        _collect_reviewed(table, "synonym"),
    )
    texts = {item.source.text: [draft.text] for item, draft in responses.items() if draft}
    for source, said in reviewed_texts.items():
        texts[source] = [source.replace(source.strip(), text.strip()) for text in said]
    translation = ProjectTranslation(
        rows=_group_by_source(choice.rows, project),
        texts=texts,
        wordings=_word_values(values, choice.rows) | reviewed_values,
        reviewed=set(reviewed_values),
        own_lists=dict.fromkeys(settings.keep) | settings.replace,
    )
    sizes = Counter(item.name for item in responses)

    def name(item: Item) -> str:
        return (
            f"{item.name} {quote_some([item.source.text])}" if sizes[item.name] > 1 else item.name
        )

    gaps = {
        "These responses have no fit translation, so they are still in the old language": [
            name(item) for item, draft in responses.items() if draft is None
        ],
        CHECK_FIGURES: [
            name(item)
            for item, draft in responses.items()
            if needs_figure_check(draft, project.source or "und")
        ],
        "For want of a usable translation, these intents keep examples in the old language": [
            str(row.utterance.intent) for row in choice.rows if row.language != project.target
        ],
        "These intents had examples in the new language, and got no more": [
            str(row.intent) for row in project.read_present()
        ],
    }
    written = project.write(translation, folder, gaps)
    forms = {(row.intent, project.to_form(row) or row.text) for row in project.corpus}
    return ProjectResult(
        platform=project.platform,
        source_examples=len(forms),
        examples=written.examples,
        left_out=dict(choice.left_out.most_common()),
        values=len(values),
        responses=len(responses),
        unreviewed=tuple(
            UnreviewedResponse(
                item.name, item.source.text, (row or item.source).text, row.author if row else ""
            )
            for item, row in responses.items()
            if item.part != "sample" and not (row and row.is_reviewed)
        ),
        to_do=written.to_do,
        left_behind=written.left_behind,
    )


def _get_old_language(project: Project) -> str:
    return project.corpus.language or project.source or "und"


def _is_in_new_language(row: Row, project: Project) -> bool:
    return is_in_language(row.text, project.target, _get_old_language(project))


def _collect_reviewed(table: Iterable[Row], kind: RowKind) -> dict[str, list[str]]:
    """Collect the reviewers' wordings of each source text of one kind. A rejected one has none."""
    rows = (row for row in table if row.kind == kind and row.origin == Origin.PERSON)
    groups = group_rows(rows)
    return {each.rows[0].original.text: [r.text for r in each.rows if r.use] for each in groups}


def _select_examples(table: Iterable[Row], project: Project) -> list[Row]:
    """Select the rows to choose from. An example in the new language needs no translation."""
    rows = rows_for(Use.EXPORT, table)
    rows = [row for row in rows if not (row.source and project.is_kept(row.source.intent))]
    reviewed = {row.source for row in rows if row.origin == Origin.PERSON}
    sources = (row for row in rows if row.origin == Origin.SOURCE and row.source not in reviewed)
    written = {row.original: None for row in sources if _is_in_new_language(row, project)}
    rows = [row for row in rows if not (row.is_translation and row.source in written)]
    return rows + [Row(each, project.target, source=each) for each in written]


def _pair_wordings(row: Row) -> Iterator[tuple[str, str]]:
    """Pair the normalised words of each span in the source with the words that they became."""
    for original, span in row.pair_spans():
        yield normalise(row.original.surface(original)), row.utterance.surface(span)


def _doubt_stray_values(rows: Sequence[Row], values: Iterable[Item]) -> list[Row]:
    """Lower the trust of each row that says a listed value in an unlikely way.

    That wording would become the value's synonym, and one that is rare, and no form of a common
    one, is more often a misplaced span.
    """
    from rapidfuzz.distance.Indel import normalized_similarity

    counts = {normalise(item.source.text): Counter[str]() for item in values}
    for way, new in chain.from_iterable(map(_pair_wordings, rows)):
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

    return [
        replace(row, trust=row.trust * MIN_TRUST / 2)
        if any(is_stray(*pair) for pair in _pair_wordings(row))
        else row
        for row in rows
    ]


def _word_values(drafts: Mapping[Item, Row | None], chosen: Iterable[Row]) -> dict[str, list[str]]:
    """Give each value its draft, and the ways that the examples say it. A name is also kept."""
    used = merge_lists((way, [new]) for row in chosen for way, new in _pair_wordings(row))
    wordings = {}
    for item, draft in drafts.items():
        way = item.source.text
        name = [way] if way[:1].isupper() else []
        wordings[way] = [(draft or item.source).text, *used.get(normalise(way), ()), *name]
    return wordings


def _group_by_source(
    chosen: Iterable[Row], project: Project
) -> Mapping[tuple[str | None, str], list[Utterance]]:
    """Group the examples by their source's intent and text. A dev row joins its intent's first."""
    firsts = {row.intent: row for row in reversed(project.corpus)}
    examples = defaultdict(list)
    for row in chosen:
        if place := row.source or firsts.get(row.utterance.intent):
            examples[place.intent, place.text].append(row.utterance)
    return examples
