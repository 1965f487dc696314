"""The experiments of Ravi and Artstein's Tables 1 and 2, on the user's own data."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from slu_port.core.errors import TranslatorError
from slu_port.core.languages import language_tag
from slu_port.core.progress import track
from slu_port.core.rows import Use, rows_by, rows_for
from slu_port.porting.table import choose_drafts
from slu_port.qa.character import Character
from slu_port.qa.divergence import can_stem
from slu_port.qa.evaluation import mark_answers, measure_accuracy
from slu_port.qa.links import Links, Response, merge_links
from slu_port.qa.settings import QaSettings, RankerKind, Tokenizer
from slu_port.qa.training import choose_ranker, fit_character
from slu_port.qa.translation import (
    hold_out,
    link_rows,
    make_response_item,
    reword_responses,
    translate_questions,
    translate_responses,
    translate_training,
)
from slu_port.transfer.ensemble import choose_ensemble, choose_translator
from slu_port.translators.engine import ResponseBrief, Translator

_log = logging.getLogger(__name__)

SOURCE, MACHINE, HUMAN = "source", "machine", "human"
BACK = "back-translated"
SEVERAL = "all translators"
BOTH = "all translators and source"


class Condition(NamedTuple):
    """Which version of each part of the data is used, and how it is cut into words."""

    train: str
    test: str
    responses: str
    tokenizer: Tokenizer = Tokenizer.SIMPLE
    stem: bool = False

    @property
    def table(self) -> int:
        """Its table in the paper: 1 has the same version throughout, and 2 mixes them."""
        return 1 if self.train == self.test == self.responses else 2


class ConditionScore(msgspec.Struct, frozen=True):
    """A row of either table. `accuracy` is by ranker."""

    table: int
    train: str
    test: str
    responses: str
    tokenizer: Tokenizer
    stem: bool
    accuracy: Mapping[str, float]


_PAPER_TOKENIZERS = (Tokenizer.SIMPLE, Tokenizer.NLTK)
_CONDITIONS = (
    *(Condition(SOURCE, SOURCE, SOURCE, *how) for how in product(_PAPER_TOKENIZERS, (False, True))),
    *(Condition(v, v, v, stem=stem) for v, stem in product((MACHINE, HUMAN), (False, True))),
    Condition(SOURCE, SOURCE, MACHINE),
    Condition(MACHINE, MACHINE, SOURCE),
    *(Condition(SOURCE, BACK, SOURCE, tokenizer) for tokenizer in _PAPER_TOKENIZERS),
    Condition(MACHINE, HUMAN, SOURCE),
    Condition(MACHINE, HUMAN, MACHINE),
    Condition(SEVERAL, HUMAN, MACHINE),
    Condition(BOTH, HUMAN, MACHINE),
)


@dataclass(frozen=True)
class ComparedData:
    """The data at hand, by version. A condition that needs a missing one is left out."""

    source: str
    target: str
    train: Mapping[str, Links]
    test: Mapping[str, Links]
    responses: Mapping[str, tuple[Response, ...]]

    @classmethod
    def of(
        cls,
        links: Links,
        source: str,
        target: str,
        *,
        test: Links,
        source_test: Links | None = None,
        human: Links | None = None,
        translators: Sequence[object] | None = None,
        back_translator: object = None,
    ) -> "ComparedData":
        """Make each version of the data that these inputs allow.

        The first translator makes the machine version, and `human` is a person's.
        """
        source, target = language_tag(source), language_tag(target)
        for given, language in (
            (links, source),
            (source_test, source),
            (test, target),
            (human, target),
        ):
            if given:
                given.check_language(language)
        links, notes = links.drop_repeats_of(test, source_test)
        if human:
            human, more = human.drop_repeats_of(test, source_test)
            notes += more
        opened = choose_ensemble(translators, source, target, links.texts).translators
        table, more = hold_out(translate_training(links.questions, opened, source, target)[0], test)
        for note in notes + more:
            _log.warning(note)
        rows = rows_for(Use.FIT, table)
        parts = [
            link_rows(rows_by(rows, [n]), links) for n in dict.fromkeys(r.author for r in rows)
        ]
        trains = {SOURCE: links, MACHINE: parts[0], BOTH: merge_links([*parts, links])}
        tests = {HUMAN: test.relink_to(links.responses)}
        said = translate_responses(links.responses, opened[:1], (source, target), ResponseBrief())
        items = map(make_response_item, links.responses)
        drafts = choose_drafts(items, said, [opened[0].name], target)
        responses = {SOURCE: links.responses, MACHINE: reword_responses(links.responses, drafts)}
        if len(parts) > 1:
            trains[SEVERAL] = merge_links(parts)
        if source_test:
            tests[SOURCE] = source_test.relink_to(links.responses)
            tests[MACHINE] = translate_questions(tests[SOURCE], opened[0], target)
        if inward := _open_back_translator(back_translator, source, target, test.texts):
            tests[BACK] = translate_questions(tests[HUMAN], inward, source)
        if human:
            trains[HUMAN] = human.relink_to(links.responses)
            written = {response.id: response for response in human.responses if response.text}
            responses[HUMAN] = tuple(written.get(own.id, own) for own in links.responses)
        return cls(source, target, trains, tests, responses)

    def language(self, version: str) -> str:
        """The language of a version's questions."""
        return self.source if version == SOURCE else self.target

    def list_conditions(self) -> Iterator[Condition]:
        """List the conditions that can be run with this data."""
        for condition in _CONDITIONS:
            at_hand = condition.train in self.train and condition.test in self.test
            if at_hand and (not condition.stem or can_stem(self.language(condition.train))):
                yield condition


def _open_back_translator(
    spec: object, source: str, target: str, texts: Sequence[str]
) -> Translator | None:
    try:
        return choose_translator(spec, target, source, texts)
    except TranslatorError as error:
        if spec:
            raise
        _log.warning("Translated input is left out: %s", error)
        return None


def score_conditions(
    versions: ComparedData, beside: RankerKind | None = None
) -> list[ConditionScore]:
    """Score LM and CLM with the paper's λ, and a ranker `beside` them: by default the best."""
    other, missed = choose_ranker(QaSettings(ranker=beside), versions.source, versions.target)
    for note in missed:
        _log.warning(note)

    def fit_version(version: str, responses: str, how: QaSettings) -> Character:
        links = replace(versions.train[version], responses=versions.responses[responses])
        return fit_character(links, versions.language(version), how, allowance=None)

    # A classifier reads neither the responses nor a tokenizer's words, so conditions share it.
    classifier = cache(lambda version: fit_version(version, SOURCE, other))

    def fit_characters(condition: Condition) -> Iterator[Character]:
        train, _, responses, tokenizer, stem = condition
        for ranker in (RankerKind.LM, RankerKind.CLM):
            how = replace(QaSettings.paper(ranker), tokenizer=tokenizer, stem=stem)
            yield fit_version(train, responses, how)
        if not other.counts_words:
            yield classifier(train)

    def score_condition(condition: Condition) -> ConditionScore:
        test = versions.test[condition.test]
        by_ranker = {
            str(character.settings.ranker): measure_accuracy(mark_answers(character, test))
            for character in fit_characters(condition)
        }
        return ConditionScore(condition.table, *condition, by_ranker)

    return list(map(score_condition, track(list(versions.list_conditions()), "Scoring conditions")))
