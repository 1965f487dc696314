"""Questions and responses in another language. The links between them stay as they are."""

import logging
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from slu_port.core.errors import TranslatorError
from slu_port.core.progress import track
from slu_port.core.utterance import Utterance
from slu_port.core.versions import Version
from slu_port.lang.punctuation import punctuate
from slu_port.qa.character import Answer, Character
from slu_port.qa.links import Links, Response
from slu_port.translators.protocol import Translator
from slu_port.translators.registry import default_specs, open_translator

_log = logging.getLogger(__name__)


def first_translator(spec: object, source: str, target: str) -> Translator:
    """The translator that the user named or, if `spec` is None, the best installed offline one."""
    return open_translator(spec or default_specs(source, target)[0], source, target)


def translate_questions(links: Links, translator: Translator) -> Links:
    """A question with no usable translation becomes empty, so a test set keeps its size."""
    pairs = zip(links.questions, translator.translate(links.texts), strict=True)
    return links.with_questions(
        replace(q, text=text or "", by_machine=True, source=q.text) for q, text in pairs
    )


def translate_training(
    links: Links, translators: Sequence[Translator]
) -> tuple[dict[str, Links], dict[str, list[str]]]:
    """By translator: the links that it translated, and the questions that it could not."""
    parts, dropped = {}, {}
    for translator in track(translators, "Translating questions"):
        name, questions = translator.name, translate_questions(links, translator).questions
        dropped[name] = [
            old for old, new in zip(links.texts, questions, strict=True) if not new.text
        ]
        if dropped[name]:
            _log.warning("%s: no usable translation of %d questions", name, len(dropped[name]))
        if (kept := [question for question in questions if question.text]) or not questions:
            parts[name] = links.with_questions(kept)
    if translators and not parts:
        raise TranslatorError(
            f"{', '.join(dropped)}: no question was translated; check --from and --to, "
            "or name another translator"
        )
    return parts, dropped


def held_apart(
    parts: Mapping[str, Links], translators: Sequence[Translator], *held_out: Links | None
) -> tuple[dict[str, Links], list[str]]:
    """Less the rows of a `file:` that repeat dev or test, and notes that count them.

    A machine that happens on a test question has earned it. A table may have been copied from it.
    """
    kept, notes = dict(parts), []
    for name in (each.name for each in translators if getattr(each, "is_table", False)):
        if name in parts:
            kept[name], more = parts[name].apart_from(*held_out, name=name)
            notes += more
    return kept, notes


def translate_responses(
    responses: Sequence[Response], translators: Sequence[Translator], language: str
) -> dict[str, list[Version]]:
    """By its source text, each one's usable translations, in the order of the translators."""
    sources = list(dict.fromkeys(filter(None, (response.text for response in responses))))
    found: dict[str, list[Version]] = {}
    for translator in translators:
        for source, text in zip(sources, translator.translate(sources), strict=True):
            if text:
                row = Utterance(text=punctuate(text, source, language))
                version = Version(row, "whole", 1.0, translator=translator.name)
                found.setdefault(source, []).append(version)
    return found


def worded(responses: Sequence[Response], drafts: Mapping[str, Version]) -> tuple[Response, ...]:
    """The responses in the words of their drafts. One that has none stays as it was."""
    found = ((response, drafts.get(response.text or "")) for response in responses)
    return tuple(replace(own, text=draft.row.text) if draft else own for own, draft in found)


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
