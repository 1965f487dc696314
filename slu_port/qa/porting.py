"""Porting a character: translate its links, choose translators on dev, train, and score."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from slu_port.core.errors import CorpusError
from slu_port.core.languages import language_tag
from slu_port.formats.partitions import repeats_of_dev
from slu_port.qa.character import Character
from slu_port.qa.evaluation import evaluate
from slu_port.qa.links import Links, union
from slu_port.qa.results import QaResults
from slu_port.qa.selection import select
from slu_port.qa.settings import DEFAULT_SETTINGS, QaSettings
from slu_port.qa.training import train_character
from slu_port.qa.translation import translate_responses, translate_training
from slu_port.search.settings import SearchSettings
from slu_port.translators.registry import open_translators


class PortedCharacter(NamedTuple):
    """`links` are the translated ones alone, without any source questions that were added."""

    character: Character
    links: Links
    results: QaResults


def port_character(
    links: Links,
    source: str,
    target: str,
    settings: QaSettings = DEFAULT_SETTINGS,
    *,
    translators: Sequence[object] | None = None,
    dev: Links | None = None,
    test: Links | None = None,
    keep_responses: bool = False,
    both_languages: bool = True,
    search: SearchSettings = SearchSettings(),
) -> PortedCharacter:
    """`dev` and `test` hold questions in the target language, linked to the source responses."""
    source, target = language_tag(source), language_tag(target)
    dev, test = dev and dev.answered_by(links.responses), test and test.answered_by(links.responses)
    if dev and test:
        _check_apart(dev, test)
    opened = {each.name: each for each in open_translators(translators, source, target)}
    parts, dropped = translate_training(links, list(opened.values()))
    selection = select(parts, links if both_languages else None, dev, target, settings, search)
    ported = union([parts[name] for name in selection.translators])
    if not keep_responses:
        ranked = [opened[name] for name in selection.ranking]
        ported = replace(ported, responses=translate_responses(links.responses, ranked))
    training = union([ported, links]) if selection.both_languages else ported
    character = train_character(training, target, settings, dev=dev)
    results = QaResults(
        source=source,
        target=target,
        settings=character.settings,
        dropped=dropped,
        selection=selection,
        dev=evaluate(character, dev) if dev else None,
        test=evaluate(character, test) if test else None,
    )
    return PortedCharacter(character, ported, results)


def _check_apart(dev: Links, test: Links) -> None:
    if shared := [test.questions[at] for at in repeats_of_dev(dev.texts, test.texts)]:
        raise CorpusError(
            f"{shared[0].place or shared[0].text}: {len(shared)} of the {len(test.questions)} test "
            "questions are in dev too, so the test score would be a tuned one; "
            "give --test other questions, or leave it out"
        )
