"""Porting a character, by the stages that port an assistant: translate, review, select, train."""

import dataclasses
import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from slu_port.core.cache import fingerprint
from slu_port.core.errors import SettingsError
from slu_port.core.files import StrPath
from slu_port.core.held_out import HeldOut, check_apart, check_few_repeats
from slu_port.core.languages import language_tag
from slu_port.core.rows import Row, Use, rows_by, rows_for
from slu_port.formats.cells import Languages
from slu_port.models.neural.encoder import Encoder, knows_language, open_encoder
from slu_port.models.topic import OTHER_LANGUAGE, TRANSLATED
from slu_port.porting.inputs import find_translators
from slu_port.porting.table import (
    apply_verdicts,
    choose_drafts,
    keep_fit,
    list_approved,
    rank_translators,
)
from slu_port.porting.train import choose_subset
from slu_port.qa.character import Character, Seen
from slu_port.qa.evaluation import (
    MarkedAnswer,
    QaResults,
    Selection,
    evaluate,
    mark_answers,
    measure_accuracy,
    summarise,
)
from slu_port.qa.links import Links, merge_links
from slu_port.qa.settings import DEFAULT_SETTINGS, QaSettings, RankerKind
from slu_port.qa.training import choose_ranker, fit_character
from slu_port.qa.translation import (
    hold_out,
    link_rows,
    make_question_item,
    make_response_item,
    reword_responses,
    translate_responses,
    translate_training,
)
from slu_port.review.items import Item
from slu_port.review.verdicts import Review
from slu_port.search.settings import SearchSettings
from slu_port.search.subsets import search_subsets
from slu_port.search.workers import open_workers
from slu_port.transfer.corpus import report_translated_names
from slu_port.transfer.responses import CHECK_FIGURES, list_cautions, needs_figure_check, read_brief
from slu_port.transfer.trust import Meanings, list_fluent, read_meanings, weigh_rows
from slu_port.translators.engine import Formality
from slu_port.translators.shield.rules import Shield
from slu_port.translators.shield.translator import Shielded

_log = logging.getLogger(__name__)


class PortedCharacter(NamedTuple):
    """What a port gives. `links` are the translated ones, without added source questions."""

    character: Character
    links: Links
    results: QaResults


def open_character_review(out: StrPath, source: str, target: str, links: Links) -> Review:
    """Read what a speaker has said of the responses and questions, in the folder `out`."""
    responses = (make_response_item(each) for each in links.responses if each.text)
    questions = (make_question_item(each) for each in links.questions if each.response_ids)
    languages = Languages(language_tag(source), language_tag(target))
    source_key = fingerprint(links.responses, [(q.text, q.response_ids) for q in links.questions])
    return Review(out, languages, [*responses, *questions], source_key)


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
    formality: Formality | None = None,
    style: StrPath | None = None,
    both_languages: bool = True,
    search: SearchSettings = SearchSettings(),
    review: Review | None = None,
) -> PortedCharacter:
    """Port a character to the language `target`.

    `dev` and `test` hold questions in that language, linked to the source responses. `review`
    brings a speaker's verdicts, and is given the drafts for its next sheet.
    """
    source, target = language_tag(source), language_tag(target)
    dev, test = dev and dev.relink_to(links.responses), test and test.relink_to(links.responses)
    _check_sets(links, source, target, dev, test)
    brief = read_brief(formality, style)
    settings, notes = choose_ranker(settings, source, target)
    encoder = open_encoder(settings.encoder) if settings.ranker == RankerKind.NEURAL else None
    texts = [*links.texts, *(response.text for response in links.responses if response.text)]
    shield = Shield.learn(texts, source, target, keep_words, glossary)
    opened, left_out, missed = _open_translators(translators, source, target, settings, texts)
    opened = [translator.with_shield(shield) for translator in opened]
    verdicts = review.verdicts() if review else {}
    responses = [
        each
        for each in links.responses
        if each.text and not keep_responses and (opened or make_response_item(each) in verdicts)
    ]

    kept, repeats = links.drop_repeats_of(dev, test)
    waiting = [each for each in kept.questions if make_question_item(each) not in verdicts]
    table, dropped = translate_training(waiting, opened, source, target)
    translated_names = report_translated_names(shield, table)
    brief = brief._replace(approved=list_approved(verdicts))
    table += translate_responses(responses, opened, (source, target), brief, encoder)
    if opened and any(each.wording.strip() not in brief.approved for each in responses):
        notes += list_cautions(opened, brief)
    table, copies = hold_out(apply_verdicts(table, verdicts, target), dev, test)
    learned = rows_for(Use.FIT, table)
    if test:
        _check_not_translated(test, learned)

    names = [name for name in dropped if not waiting or len(dropped[name]) < len(waiting)]
    scorer = _DevScorer(learned, links, target, settings, dev) if dev and names else None
    selection = _select(scorer, names, kept if both_languages else None, search)
    items = [item for item in (review.items if review else ()) if item.kind == "utterance"]
    items += map(make_response_item, responses)
    drafts = _choose_drafts(items, table, selection.ranking, opened, target, encoder)
    fit = keep_fit(drafts)
    if review and opened:
        review.ask_about(drafts)
    ported = merge_links([link_rows(rows_by(learned, selection.translators), links)])
    ported = replace(ported, responses=reword_responses(links.responses, drafts))

    notes += missed + repeats + copies + (review.notes if review else [])
    if unfit := [repr(each.id) for each in responses if not fit[make_response_item(each)]]:
        notes.append(
            f"These responses have no fit translation, and stay as they were: {', '.join(unfit)}."
        )
    if dated := [
        repr(r.id) for r in responses if needs_figure_check(fit[make_response_item(r)], source)
    ]:
        notes.append(f"{CHECK_FIGURES}: {', '.join(dated)}.")
    notes += [
        f"A character has one wording of a response, so the variants of {each.id!r} are not used."
        for each in responses
        if (verdict := verdicts.get(make_response_item(each))) and len(verdict.rows) > 1
    ]
    for note in notes:
        _log.warning(note)
    training = merge_links([ported, kept]) if selection.both_languages or not opened else ported
    character = dataclasses.replace(
        fit_character(training, target, settings, dev, TRANSLATED if opened else OTHER_LANGUAGE),
        seen=Seen.of(sources=kept, dev=dev, test=test),
    )
    test_scores = evaluate(character, test) if test else None
    answers = (drafts[make_response_item(each)] for each in responses)
    results = QaResults(
        source=source,
        target=target,
        settings=character.settings,
        dropped=dropped,
        selection=selection,
        dev=evaluate(character, replace(dev, is_dev=True)) if dev else None,
        test=test_scores,
        notes=(*left_out, *notes, *(test_scores.notes if test_scores else ())),
        translated_names=tuple(translated_names),
        unreviewed_responses=sum(not (row and row.is_reviewed) for row in answers),
    )
    return PortedCharacter(character, ported, results)


def _check_sets(
    links: Links, source: str, target: str, dev: Links | None, test: Links | None
) -> None:
    links.check_language(source)
    for held_out in filter(None, (dev, test)):
        held_out.check_language(target)
    if dev and test:
        check_apart(dev.texts, test.texts)


def _check_not_translated(test: Links, rows: Iterable[Row]) -> None:
    learned = HeldOut(row.text for row in rows if row.is_translation)
    check_few_repeats(
        [text in learned for text in test.texts],
        "are translations of the training questions",
        "give questions that people asked in the new language",
    )


def _open_translators(
    specs: Sequence[object] | None,
    source: str,
    target: str,
    settings: QaSettings,
    texts: Sequence[str],
) -> tuple[list[Shielded], list[str], list[str]]:
    """Open the translators. The neural ranker can do without, and a note then says what is lost."""
    is_known = all(knows_language(each, settings.encoder) for each in (source, target))
    is_optional = settings.ranker == RankerKind.NEURAL and is_known
    if specs and list(specs) == ["none"] and not is_optional:
        raise SettingsError(
            f"only the neural ranker, with an encoder that knows {source} and {target}, "
            "can do without a translator; name one"
        )
    encoder = (settings.encoder or "") if is_optional else None
    (opened, left_out), reason = find_translators(
        specs, source, target, is_optional, texts, encoder
    )
    note = f"The character understands {target}, but still answers in {source}: {reason}"
    return opened, left_out, [] if opened else [note]


@dataclasses.dataclass(frozen=True)
class _DevScorer:
    """Scores a character of some translators' `rows`, which translate the questions of `links`."""

    rows: Sequence[Row]
    links: Links
    language: str
    settings: QaSettings
    dev: Links

    def mark(self, names: Sequence[str], *besides: Links) -> list[MarkedAnswer]:
        # Only the neural ranker's n-grams learn from translations, so they alone choose.
        is_neural = self.settings.ranker == RankerKind.NEURAL
        settings = QaSettings(ranker=RankerKind.NGRAM) if is_neural else self.settings
        links = merge_links([link_rows(rows_by(self.rows, names), self.links), *besides])
        return mark_answers(fit_character(links, self.language, settings, allowance=None), self.dev)

    def __call__(self, names: Sequence[str]) -> float:
        return measure_accuracy(self.mark(names))


def _select(
    scorer: _DevScorer | None, names: Sequence[str], sources: Links | None, search: SearchSettings
) -> Selection:
    """Choose the translators on dev, and add the `sources` unless they make the result worse."""
    if scorer is None:
        return Selection(tuple(names), sources is not None)
    shared = fingerprint(scorer.links, scorer.language, scorer.settings, scorer.dev)
    with open_workers(search, len(names)) as workers:
        result = search_subsets(
            names,
            scorer,
            description="Choosing translators",
            keys={name: fingerprint(shared, rows_by(scorer.rows, [name])) for name in names},
            strategy=search.strategy,
            workers=workers,
        )
    best, everyone = result.best.names, tuple(names)
    scores = {subset: summarise(scorer.mark(subset)) for subset in {best, everyone}}
    used = choose_subset(best, everyone, scores, "accuracy")
    with_sources = sources is not None and (
        scorer.settings.ranker == RankerKind.NEURAL
        or measure_accuracy(scorer.mark(used, sources)) >= scores[used].accuracy
    )
    return Selection(used, with_sources, result)


def _choose_drafts(
    items: Sequence[Item],
    table: Sequence[Row],
    ranking: Sequence[str],
    translators: Sequence[Shielded],
    language: str,
    encoder: Encoder | None,
) -> dict[Item, Row | None]:
    """Choose each text's row. Of one kind, the translator that best keeps meanings leads."""
    meanings: Meanings = {}
    if encoder and any(item.kind == "utterance" for item in items):
        # Questions are many, and their trust only orders the sheet.
        machine = [row for row in rows_for(Use.EXPORT, table) if row.is_translation]
        meanings = read_meanings(rows_by(machine, ranking[:1]), encoder.sentences)
    table = weigh_rows(table, meanings, fluent=list_fluent(translators))
    ranked = [each for name in ranking for each in translators if each.name == name]
    ranking = rank_translators(rows_for(Use.EXPORT, table, "response"), ranked)
    return choose_drafts(items, table, ranking, language)
