"""Porting a character: translate its links, choose translators on dev, train, and score."""

import dataclasses
import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from math import sqrt
from typing import NamedTuple

from msgspec.structs import replace

from slu_port.core.cache import fingerprint
from slu_port.core.errors import SettingsError, TranslatorError
from slu_port.core.held_out import HeldOut, check_apart, check_few_repeats
from slu_port.core.languages import language_tag
from slu_port.core.utterance import Utterance
from slu_port.core.versions import Version, Versions
from slu_port.models.neural.encoder import knows_language, open_encoder
from slu_port.models.topic import OTHER_LANGUAGE, TRANSLATED
from slu_port.qa.character import Character
from slu_port.qa.evaluation import accuracy, evaluate, marked_answers
from slu_port.qa.links import Links, Question, Response, union
from slu_port.qa.results import QaResults, Selection
from slu_port.qa.review import CharacterReview
from slu_port.qa.seen import Seen
from slu_port.qa.settings import DEFAULT_SETTINGS, QaSettings, RankerKind
from slu_port.qa.training import fit_character, with_ranker
from slu_port.qa.translation import held_apart, translate_responses, translate_training, worded
from slu_port.search.settings import SearchSettings
from slu_port.search.subsets import search_subsets
from slu_port.search.workers import open_workers
from slu_port.transfer.trust import Reading, weighed
from slu_port.translators.protocol import Translator
from slu_port.translators.registry import open_translators
from slu_port.translators.shield import Shield, add_shield, find_translated_names

_log = logging.getLogger(__name__)
_ROOM_FOR_SCORE = 0.2
_SOURCE = "the source language"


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
    keep_words: Iterable[str] = (),
    glossary: Mapping[str, str] | None = None,
    both_languages: bool = True,
    search: SearchSettings = SearchSettings(),
    review: CharacterReview | None = None,
) -> PortedCharacter:
    """`dev` and `test` hold questions in the target language, linked to the source responses.

    `review` brings a speaker's verdicts, and is given the drafts for its next sheet.
    """
    source, target = language_tag(source), language_tag(target)
    dev, test = dev and dev.answered_by(links.responses), test and test.answered_by(links.responses)
    _check(links, source, target, dev, test)
    settings, notes = with_ranker(settings, source, target)
    texts = [*links.texts, *(response.text for response in links.responses if response.text)]
    shield = Shield.learn(texts, source, target, keep_words, glossary)
    opened, missed = _translators(translators, source, target, settings)
    named = {translator.name: add_shield(translator, shield) for translator in opened}

    reviewed = review.questions() if review else {}
    kept, written, repeats = _for_training(links, reviewed, dev, test)
    waiting = kept.with_questions(q for q in kept.questions if q not in reviewed)
    translations, dropped = translate_training(waiting, list(named.values()))
    learned, copied = held_apart(translations, list(named.values()), dev, test)
    if test:
        _check_not_translated(test, learned.values())
    parts = {name: union([part, written]) for name, part in learned.items()}
    selection = _select(parts, kept if both_languages else None, dev, target, settings, search)
    ported = union([*(parts[name] for name in selection.translators), written])

    ranked = [named[name] for name in selection.ranking]
    approved = review.responses() if review and not keep_responses else {}
    wanted = links.responses if ranked and not keep_responses else ()
    unread = [response for response in wanted if response.text and response.id not in approved]
    drafts = _response_drafts(unread, ranked, target, settings)
    responses = tuple(approved.get(r.id, r) for r in worded(links.responses, drafts))
    ported = replace(ported, responses=responses)
    if review and ranked:
        questions = _by_source({name: translations[name] for name in selection.ranking})
        firsts = {text: own[0] for text, own in _with_trust(questions, settings, 1).items()}
        review.ask_about(firsts, None if keep_responses else drafts)
    notes += (
        missed + repeats + copied + (review.notes if review else []) + _untranslated(unread, drafts)
    )
    for note in notes:
        _log.warning(note)

    training = union([ported, kept]) if selection.both_languages or not ranked else ported
    allowance = TRANSLATED if ranked else OTHER_LANGUAGE
    # The neural ranker withholds by score too, and both together must stay under a tenth.
    allowance = allowance._replace(by_vectors=allowance.by_vectors + _ROOM_FOR_SCORE)
    character = dataclasses.replace(
        fit_character(training, target, settings, dev, allowance),
        seen=Seen.of(sources=kept, dev=dev, test=test),
    )
    test_scores = evaluate(character, test) if test else None
    pairs = {n: [(q.source, q.text) for q in part.questions] for n, part in translations.items()}
    results = QaResults(
        source=source,
        target=target,
        settings=character.settings,
        dropped=dropped,
        selection=selection,
        dev=evaluate(character, replace(dev, is_dev=True)) if dev else None,
        test=test_scores,
        notes=(*notes, *(test_scores.notes if test_scores else ())),
        translated_names=tuple(find_translated_names(shield, pairs)),
        unreviewed_responses=len(unread),
    )
    return PortedCharacter(character, ported, results)


def _check(links: Links, source: str, target: str, dev: Links | None, test: Links | None) -> None:
    links.check_language(source)
    for held_out in filter(None, (dev, test)):
        held_out.check_language(target)
    if dev and test:
        check_apart(dev.texts, test.texts)


def _check_not_translated(test: Links, translations: Iterable[Links]) -> None:
    learned = HeldOut(*(links.texts for links in translations))
    check_few_repeats(
        [text in learned for text in test.texts],
        "are translations of the training questions",
        "give questions that people asked in the new language",
    )


def _translators(
    specs: Sequence[object] | None, source: str, target: str, settings: QaSettings
) -> tuple[list[Translator], list[str]]:
    """The neural ranker can do without any, and a note then says what is missed."""
    is_known = all(knows_language(each, settings.encoder) for each in (source, target))
    can_do_without = settings.ranker == RankerKind.NEURAL and is_known
    if specs and list(specs) == ["none"]:
        if not can_do_without:
            raise SettingsError(
                f"only the neural ranker, with an encoder that knows {source} and {target}, "
                "can do without a translator; name one"
            )
        reason = "--translator none was given"
    else:
        try:
            return open_translators(specs, source, target), []
        except TranslatorError as error:
            if specs or not can_do_without:
                raise
            reason = str(error)
    return [], [f"The character understands {target}, but still answers in {source}: {reason}"]


def _for_training(
    links: Links, reviewed: Mapping[Question, Sequence[Question]], *held_out: Links | None
) -> tuple[Links, Links, list[str]]:
    """The source questions and the reviewer's, less what repeats dev or test, and notes of that."""
    kept, notes = links.apart_from(*held_out)
    written = (replace(question, place="") for own in reviewed.values() for question in own)
    reviewers, more = links.with_questions(written).apart_from(*held_out)
    return kept, reviewers, notes + more


def _untranslated(responses: Sequence[Response], drafts: Mapping[str, Version]) -> list[str]:
    return [
        f"The response {response.id!r} has no usable translation, and stays as it was."
        for response in responses
        if response.text not in drafts
    ]


@dataclasses.dataclass(frozen=True)
class _DevAccuracy:
    parts: Mapping[str, Links]
    language: str
    settings: QaSettings
    dev: Links

    def __call__(self, names: Sequence[str]) -> float:
        links = union([self.parts[name] for name in names])
        character = fit_character(links, self.language, self.settings, allowance=None)
        return accuracy(marked_answers(character, self.dev))


def _select(
    translations: Mapping[str, Links],
    source_links: Links | None,
    dev: Links | None,
    language: str,
    settings: QaSettings,
    search: SearchSettings,
) -> Selection:
    """The best subset on dev, with `source_links` unless they make it worse. No dev: everything."""
    if dev is None or not translations:
        return Selection(tuple(translations), source_links is not None)
    neural = settings.ranker == RankerKind.NEURAL
    # Only the neural ranker's n-grams learn from translations, so they alone choose.
    settings = QaSettings(ranker=RankerKind.NGRAM) if neural else settings
    parts = {**translations, _SOURCE: source_links} if source_links else translations
    scorer = _DevAccuracy(parts, language, settings, dev)
    keys = {name: fingerprint(part, language, settings, dev) for name, part in translations.items()}
    with open_workers(search, len(translations)) as workers:
        result = search_subsets(
            list(translations),
            scorer,
            description="Choosing translators",
            keys=keys,
            strategy=search.strategy,
            workers=workers,
        )
    best, everything = result.best, max(result.scores, key=lambda each: len(each.names))
    answerable = sum(bool(question.response_ids) for question in dev.questions)
    # A lead under one standard error is no reason to leave a translator out.
    if best.score - everything.score < sqrt(best.score * (100 - best.score) / answerable):
        best = everything
    both = source_links is not None and (neural or scorer((*best.names, _SOURCE)) >= best.score)
    return Selection(best.names, both, result)


def _by_source(translations: Mapping[str, Links]) -> dict[str, list[Version]]:
    versions: dict[str, list[Version]] = {}
    for name, links in translations.items():
        for question in links.questions:
            version = Version(Utterance(text=question.text), "whole", 1.0, translator=name)
            versions.setdefault(question.source, []).append(version)
    return versions


def _response_drafts(
    responses: Sequence[Response], ranked: Sequence[Translator], language: str, settings: QaSettings
) -> dict[str, Version]:
    """From the translator that best keeps their meaning or, with no encoder, the best on dev."""
    found = _with_trust(translate_responses(responses, ranked, language), settings, len(ranked))
    totals: dict[str, float] = defaultdict(float)
    if settings.ranker == RankerKind.NEURAL:
        for version in chain.from_iterable(found.values()):
            totals[version.translator] += version.trust
    return {text: max(own, key=lambda v: totals[v.translator]) for text, own in found.items()}


def _with_trust(
    versions: Mapping[str, Sequence[Version]], settings: QaSettings, most_read: int
) -> dict[str, Sequence[Version]]:
    """The versions of each source text. The encoder, if there is one, reads the first few."""
    rows = [(source, v.row) for source, own in versions.items() for v in own[:most_read]]
    readings = {}
    if settings.ranker == RankerKind.NEURAL and rows:
        embed = open_encoder(settings.encoder).sentences
        products = embed([source for source, _ in rows]) * embed([row.text for _, row in rows])
        likenesses = zip(rows, products.sum(axis=1).tolist(), strict=True)
        readings = {(source, row.text): Reading(alike, row) for (source, row), alike in likenesses}
    groups = [Versions(Utterance(text=source), tuple(own)) for source, own in versions.items()]
    return dict(zip(versions, (each.targets for each in weighed(groups, readings)), strict=True))
