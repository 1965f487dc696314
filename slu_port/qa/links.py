"""Questions and responses, linked many to many."""

from collections.abc import Iterable, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from slu_port.core.errors import CorpusError
from slu_port.core.held_out import HeldOut
from slu_port.lang.identifying import check_language


class Response(msgspec.Struct, frozen=True, omit_defaults=True):
    """Something that a character can say. `id` survives translation.

    An intent that stands for a response has no `text`, and is never translated.
    """

    id: str
    text: str | None = None

    @property
    def wording(self) -> str:
        """What `ask` shows."""
        return self.text or self.id


class Question(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """A question and the ids of its right responses. With none, it is off topic."""

    text: str
    response_ids: tuple[str, ...]
    place: str = ""
    """Its file and line, for messages."""
    by_machine: bool = False
    """Whether a translator wrote it."""
    source: str = ""
    """The question that it is a translation of, if it is one."""


class Links(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a character is trained or scored on."""

    questions: tuple[Question, ...]
    responses: tuple[Response, ...]
    is_dev: bool = False
    """Whether they were read as a dev set, whose score is known to be optimistic."""

    @property
    def texts(self) -> list[str]:
        """The questions' words."""
        return [question.text for question in self.questions]

    def check_language(self, language: str) -> None:
        """Refuse questions that are surely in another language."""
        check_language(self.texts, language, self._name)

    def drop_repeats_of(self, *held_out: "Links | None") -> tuple["Links", list[str]]:
        """Drop the questions that repeat dev or test, and give a note that counts them."""
        texts = HeldOut(*(links.texts for links in held_out if links))
        kept, note = texts.kept(self.texts, self._name)
        return self.with_questions(self.questions[at] for at in kept), [note] if note else []

    @property
    def _name(self) -> str:
        place = self.questions[0].place if self.questions else ""
        return place.rpartition(":")[0] or "the questions"

    def number_responses(self) -> list[list[int]]:
        """For each question, the positions of its responses."""
        numbers = {response.id: number for number, response in enumerate(self.responses)}
        return [[numbers[id] for id in question.response_ids] for question in self.questions]

    def with_questions(self, questions: Iterable[Question]) -> "Links":
        """Other questions for the same responses."""
        return replace(self, questions=tuple(questions))

    def relink_to(self, responses: tuple[Response, ...]) -> "Links":
        """Link these questions to a character's responses of the same id, or else wording."""
        ids = {response.wording: response.id for response in responses}
        ids |= {response.id: response.id for response in responses}
        theirs = {own.id: ids.get(own.id) or ids.get(own.wording) for own in self.responses}
        questions = tuple(_relink(question, theirs) for question in self.questions)
        return replace(self, questions=questions, responses=responses)


def _relink(question: Question, new_ids: Mapping[str, str | None]) -> Question:
    ids = []
    for id in question.response_ids:
        if (new_id := new_ids[id]) is None:
            raise CorpusError(
                f"{question.place or question.text}: the character has no response {id!r}; "
                "give the response_id or the exact text of one of its responses"
            )
        ids.append(new_id)
    return replace(question, response_ids=tuple(dict.fromkeys(ids)))


def merge_links(parts: Sequence[Links]) -> Links:
    """Put all parts' questions with the first one's responses. Of repeats, the last is kept."""
    distinct = {(q.text, q.response_ids): q for part in parts for q in part.questions}
    return parts[0].with_questions(distinct.values())
