"""Questions and responses in another language. The links between them stay as they are."""

import logging
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from slu_port.core.errors import TranslatorError
from slu_port.core.held_out import HeldOut
from slu_port.core.progress import track
from slu_port.core.rows import Origin, Row, make_source_rows
from slu_port.core.utterance import Utterance
from slu_port.lang.punctuation import punctuate
from slu_port.models.neural.encoder import Encoder
from slu_port.porting.table import keep_fit, make_text_rows, withhold_repeats
from slu_port.qa.character import Answer, Character
from slu_port.qa.links import Links, Question, Response
from slu_port.review.items import ANY_PLACEHOLDER, Item
from slu_port.transfer.outcomes import make_blank
from slu_port.transfer.responses import Responding
from slu_port.translators.engine import Context, ResponseBrief, Translator
from slu_port.translators.shield.translator import Shielded

_log = logging.getLogger(__name__)


def make_question_item(question: Question) -> Item:
    """A question as the table and the review know it, with its first response as its intent."""
    return Item(
        "utterance", Utterance(text=question.text, intent=next(iter(question.response_ids), None))
    )


def make_response_item(response: Response) -> Item:
    """A response as the table and the review know it."""
    name = "" if response.id == response.text else response.id
    return Item("response", Utterance(text=response.wording), name)


def _translate(texts: Sequence[str], translator: Translator, language: str) -> list[str]:
    """Translate questions, with the marks that people type. One that fails becomes empty.

    If only a reviewer's questions had `¿`, the mark would be learned as a sign of their response.
    """
    pairs = zip(translator.translate(texts), texts, strict=True)
    return [punctuate(new, old, language) if new else "" for new, old in pairs]


def translate_training(
    questions: Sequence[Question], translators: Sequence[Translator], source: str, target: str
) -> tuple[list[Row], dict[str, list[str]]]:
    """Make each translator's rows for these questions, and list by translator those it dropped."""
    sources = make_source_rows((make_question_item(each).source for each in questions), source)
    rows, dropped = [], {}
    for translator in track(translators, "Translating questions"):
        texts = _translate([row.text for row in sources], translator, target)
        pairs = list(zip(sources, texts, strict=True))
        rows += [
            replace(
                make_blank(row, translator, target), utterance=replace(row.utterance, text=text)
            )
            for row, text in pairs
            if text
        ]
        dropped[translator.name] = lost = [row.text for row, text in pairs if not text]
        if lost:
            _log.warning("%s: no usable translation of %d questions", translator.name, len(lost))
    if translators and sources and not rows:
        raise TranslatorError(
            f"{', '.join(dropped)}: no question was translated; check --from and --to, "
            "or name another translator"
        )
    return rows, dropped


def hold_out(table: Sequence[Row], *sets: Links | None) -> tuple[list[Row], list[str]]:
    """Withhold the user's own rows that repeat dev or test, and give notes that count them."""
    held_out = HeldOut(*(links.texts for links in sets if links))
    own: dict[str, list[str]] = {}
    for row in table:
        if row.kind == "utterance" and row.use and row.origin in (Origin.TABLE, Origin.PERSON):
            own.setdefault(row.translator or "the review sheets", []).append(row.text)
    notes = (held_out.kept(texts, name)[1] for name, texts in own.items())
    return withhold_repeats(table, held_out), list(filter(None, notes))


def link_rows(rows: Iterable[Row], links: Links) -> Links:
    """Make a question of each row, linked as the one among `links` that it translates."""
    originals = {make_question_item(question).source: question for question in links.questions}
    return links.with_questions(
        replace(
            originals[row.original],
            text=row.text,
            by_machine=row.is_translation,
            source=row.original.text,
        )
        for row in rows
    )


def translate_responses(
    responses: Iterable[Response],
    translators: Sequence[Shielded],
    languages: tuple[str, str],
    brief: ResponseBrief,
    encoder: Encoder | None = None,
) -> list[Row]:
    """Make the translators' rows for these responses. An intent has no text to translate."""
    items = [make_response_item(each) for each in responses if each.text]
    if all(each.is_table for each in translators):
        for table in translators:  # nothing else can fill its gaps, so they are an error
            table.route.translate([item.source.text.strip() for item in items])
    contexts = {item.source.text.strip(): Context(item.name) for item in items}
    responding = Responding(*languages, brief._replace(contexts=contexts), ANY_PLACEHOLDER, encoder)
    return responding.translate(make_text_rows(items, languages[0]), translators)


def reword_responses(
    responses: Iterable[Response], drafts: Mapping[Item, Row | None]
) -> tuple[Response, ...]:
    """Put each response in the words of its draft. One with no fit draft stays as it was."""
    fit = keep_fit(drafts)
    found = ((each, fit.get(make_response_item(each))) for each in responses)
    return tuple(replace(each, text=draft.text) if draft else each for each, draft in found)


def translate_questions(links: Links, translator: Translator, language: str) -> Links:
    """Translate a test set. A question with no translation becomes empty, so the size holds."""
    pairs = zip(links.questions, _translate(links.texts, translator, language), strict=True)
    return links.with_questions(
        replace(q, text=text, by_machine=True, source=q.text) for q, text in pairs
    )


def ask_translated(
    character: Character, questions: Sequence[Utterance], translator: Translator
) -> list[Answer]:
    """Answer questions in another language by translating them into the character's."""
    texts = translator.translate([question.text for question in questions])
    answers = character.ask([text or "" for text in texts])
    return [
        replace(answer, id=question.id, question=question.text)
        for answer, question in zip(answers, questions, strict=True)
    ]
