"""A character in the review loop: its responses first, then its translated questions."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec.structs import replace

from slu_port.core.files import StrPath
from slu_port.core.languages import language_tag
from slu_port.core.utterance import Utterance
from slu_port.core.versions import Version
from slu_port.formats.cells import Languages
from slu_port.qa.links import Links, Question, Response
from slu_port.review.items import Item
from slu_port.review.loop import read_review


class CharacterReview:
    """What a speaker has said in the sheets of `out`, and the sheet that is left for them."""

    def __init__(self, out: StrPath, source: str, target: str, links: Links) -> None:
        self._responses = {r.id: _response_item(r) for r in links.responses if r.text}
        self._questions = {q: _question_item(q) for q in links.questions if q.response_ids}
        items = [*self._responses.values(), *self._questions.values()]
        self._review = read_review(out, Languages(*map(language_tag, (source, target))), items)
        self._drafted: list[Item] = []

    @property
    def notes(self) -> list[str]:
        """What changed in the source, and what was reviewed."""
        return self._review.notes

    def questions(self) -> dict[Question, list[Question]]:
        """For each reviewed question, the wordings that replace every translator's."""
        verdicts = {q: self._review.verdict(item) for q, item in self._questions.items()}
        return {
            question: [replace(question, text=row.text, source=question.text) for row in said.rows]
            for question, said in verdicts.items()
            if said
        }

    def responses(self) -> dict[str, Response]:
        """The approved and corrected responses, by id. A rejected one waits for its correction."""
        verdicts = {id: self._review.verdict(item) for id, item in self._responses.items()}
        return {id: Response(id, v.rows[0].text) for id, v in verdicts.items() if v and v.rows}

    def ask_about(
        self, questions: Mapping[str, Version], responses: Mapping[str, Version] | None
    ) -> None:
        """Take the next sheet's drafts, by their source text. None leaves the responses out."""
        parts: list[tuple[Iterable[Item], Mapping[str, Version]]]
        parts = [(self._questions.values(), questions)]
        parts += [] if responses is None else [(self._responses.values(), responses)]
        self._drafted = [
            _with_draft(item, drafts.get(item.source.text))
            for items, drafts in parts
            for item in items
        ]

    def write(self, staged: Path) -> str | None:
        """Stage the sheet, last in the block of `publishing`; None if nothing is left to review."""
        return self._review.write(staged, self._drafted)


def _response_item(response: Response) -> Item:
    name = "" if response.id == response.text else response.id
    return Item("response", Utterance(text=response.wording), name)


def _question_item(question: Question) -> Item:
    return Item("utterance", Utterance(text=question.text, intent=question.response_ids[0]))


def _with_draft(item: Item, draft: Version | None) -> Item:
    if draft is None:
        return item
    row = replace(item.source, text=draft.row.text)
    return replace(item, draft=row, trust=draft.trust, translator=draft.translator)
