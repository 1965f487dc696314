"""Carrying a whole corpus across, with the method that suits each translator."""

import dataclasses
import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from operator import not_

from msgspec.structs import replace

from slu_port.core.corpus import Corpus
from slu_port.core.errors import SettingsError, TranslatorError
from slu_port.core.files import StrPath
from slu_port.core.languages import language_tag
from slu_port.core.rows import Row, Use, make_source_rows
from slu_port.core.threads import map_in_threads
from slu_port.core.utterance import MAX_UTTERANCE_CHARS, Utterance
from slu_port.formats.values import with_canonical_values
from slu_port.lang.identifying import check_language
from slu_port.transfer.edges import trim_function_words
from slu_port.transfer.ensemble import choose_examples_for, choose_translator
from slu_port.transfer.methods import (
    keeps_order,
    list_segment_texts,
    mark_spans,
    transfer_by_markers,
    transfer_by_segments,
)
from slu_port.transfer.outcomes import (
    Outcome,
    count_outcomes,
    drop_labels,
    find_best_row,
    make_blank,
)
from slu_port.transfer.settings import TransferSettings
from slu_port.transfer.values import (
    apply_value_policies,
    list_resource_texts,
    port_resources,
    warn_of_gaps,
)
from slu_port.translators.checks import has_letters
from slu_port.translators.engine import keep_usable_replies, translate_all
from slu_port.translators.file import MissingEntriesError, write_requests
from slu_port.translators.marks import Marked
from slu_port.translators.shield.literals import locate
from slu_port.translators.shield.names import find_copied_names
from slu_port.translators.shield.rules import Shield, TranslatedName, find_translated_names
from slu_port.translators.shield.translator import Shielded

_log = logging.getLogger(__name__)


def transfer_corpus(
    corpus: Corpus,
    translators: Sequence[Shielded],
    source: str,
    target: str,
    settings: TransferSettings,
) -> list[Row]:
    """Make the table: the corpus's rows, then each translator's rows for them and for its lists.

    Each source row must have an id of its own. No translator's rows depend on another's.
    """
    settings.check_labels(corpus)
    sources = make_source_rows(with_canonical_values(corpus, corpus.resources), source)
    if not translators:
        return sources
    given = {each: choose_examples_for(each, sources, settings.sample) for each in translators}
    outcomes, values = _run_transfers(corpus, given, source, target, settings)
    return [*sources, *(row for outcome in outcomes for row in outcome), *values]


def translate_corpus(
    corpus: Corpus, spec: object, source: str, target: str, settings: TransferSettings
) -> Corpus:
    """Give one translator's best row for each utterance, with the corpus's value lists."""
    check_language(corpus.texts, source, corpus.place(0))
    settings.check_labels(corpus)
    encoder = "" if settings.embeddings else None
    translator = choose_translator(spec, source, target, corpus.texts, encoder)
    sources = make_source_rows(with_canonical_values(corpus, corpus.resources), source)
    outcomes, values = _run_transfers(corpus, {translator: sources}, source, target, settings)
    best, counts = list(filter(None, map(find_best_row, outcomes))), count_outcomes(outcomes)
    if not best:
        raise TranslatorError(
            f"{translator.name}: no utterance crossed ({counts.summary()}); "
            "check the languages, or choose another translator"
        )
    _log.info("%s: %s", translator.name, counts.summary())
    report_translated_names(settings.learn_shield(corpus, source, target), best)
    return dataclasses.replace(
        corpus,
        utterances=tuple(row.utterance for row in best),
        language=language_tag(target),
        resources=port_resources(corpus, values, settings),
        places=(),
    )


def export_texts(
    corpus: Corpus,
    path: StrPath,
    settings: TransferSettings,
    languages: tuple[str, str],
    also: Mapping[str, str] = {},
) -> int:
    """Write the file that a `file:` translator needs filled in, and count its texts.

    It lists sentences, then segments unless the method is projection, listed values, and `also`,
    which has a project's own texts with their names.
    """
    if settings.method == "markers":
        raise SettingsError("a file cannot carry markers; choose auto, projection or segments")
    settings.check_labels(corpus)
    segments = (
        [] if settings.method == "projection" else list_segment_texts(corpus, settings.verbatim)
    )
    listed = list_resource_texts(corpus.resources, settings)
    return write_requests(path, [*corpus.texts, *segments, *listed], languages, also)


def report_translated_names(shield: Shield, best: Iterable[Row]) -> list[TranslatedName]:
    """Find, and tell the user of, frequent words that look like names and were translated."""
    pairs: dict[str, list[tuple[str, str]]] = {}
    for row in best:
        pairs.setdefault(row.author, []).append((row.original.text, row.text))
    return find_translated_names(shield, pairs)


def _run_transfers(
    corpus: Corpus,
    given: Mapping[Shielded, Sequence[Row]],
    source: str,
    target: str,
    settings: TransferSettings,
) -> tuple[list[Outcome], list[Row]]:
    """Give every translator's outcomes for its rows, and its rows for the listed values."""
    shield = settings.learn_shield(corpus, source, target)
    listed = list_resource_texts(corpus.resources, settings)
    transfers = [
        _Transfer(sources, listed, each.with_shield(shield), settings, target)
        for each, sources in given.items()
    ]
    results = list(map_in_threads(_Transfer.run, transfers, len(transfers)))
    for translator, outcomes in zip(given, results, strict=True):
        count_outcomes(outcomes).warn_of_vanished(f"{translator.name}, {source} to {target}")
    values = [row for transfer in transfers for row in transfer.make_value_rows()]
    warn_of_gaps(corpus, values, settings)
    return [outcome for outcomes in results for outcome in outcomes], values


class _Transfer:
    """One translator's work on a corpus. `listed` are its synonyms and listed values."""

    def __init__(
        self,
        sources: Sequence[Row],
        listed: Sequence[str],
        translator: Shielded,
        settings: TransferSettings,
        target: str,
    ) -> None:
        self.sources = [row.utterance for row in sources]
        self.blanks = [make_blank(row, translator, target) for row in sources]
        self.listed, self.translator = listed, translator
        self.settings, self.target = settings, target
        self.fragments: dict[str, str] = {}
        """The translations so far of segments, spans' words and listed values."""

    def run(self) -> list[Outcome]:
        texts, outcomes = self._try_chosen_method()
        outcomes = [list(map(self._check_literals, outcome)) for outcome in outcomes]
        if self.settings.method == "auto":
            self._add_fallbacks(texts, outcomes)
        outcomes = apply_value_policies(
            outcomes, self.settings, self.target, self._find_copied_names()
        )
        self._translate_fragments(self.listed)
        return list(map(_tidy, outcomes))

    def make_value_rows(self) -> list[Row]:
        """Make the listed values' rows, after `run`. A word out of context gets no trust."""
        value = Row(
            Utterance(text=""), "und", kind="synonym", trust=0.0, use=Use.FIT | Use.FINAL_FIT
        )
        blank = make_blank(value, self.translator, self.target)
        return [
            replace(blank, utterance=Utterance(text=translation), source=Utterance(text=text))
            for text in self.listed
            if (translation := self.fragments.get(text))
        ]

    def _try_chosen_method(self) -> tuple[list[str], list[Outcome]]:
        """Give each source row's translation as a whole sentence, and its outcome."""
        method = self.settings.method
        if method == "markers" or (method == "auto" and self.translator.keeps_marks):
            return self._try_markers()
        segments = self._list_segments(self.sources) if method == "segments" else []
        sentences = [source.text.strip() for source in self.sources]
        found = translate_all(self.translator, filter(None, [*segments, *sentences]))
        self.fragments.update((text, found[text]) for text in segments if text in found)
        texts = [found.get(text, "") for text in sentences]
        if method == "segments":
            pairs = zip(self.blanks, texts, strict=True)
            return texts, [[self._try_segments(b), drop_labels(b, text, None)] for b, text in pairs]
        dealt = _deal_entries(self.sources, self.translator) if self.translator.is_table else {}
        texts = [dealt.get(index, [text])[0] for index, text in enumerate(texts)]
        further = [(index, text) for index, own in dealt.items() for text in own[1:]]
        blanks = [*self.blanks, *(self.blanks[index] for index, _ in further)]
        all_texts = [*texts, *(text for _, text in further)]
        placed = self._try_projection(blanks, all_texts, range(len(blanks)))
        outcomes = [[row] for row in placed[: len(texts)]]
        for (index, _), row in zip(further, placed[len(texts) :], strict=True):
            _add_fallback(outcomes[index], row)
        return texts, outcomes

    def _try_markers(self) -> tuple[list[str], list[Outcome]]:
        """Translate the sentences with their spans marked.

        The fragments go in the same call, since Apertium loads its pair for each.
        """
        # `auto` mostly wants the segments next. A server is not paid for them on that chance.
        early = self.settings.method == "auto" and not self.translator.online
        segments = self._list_segments(row for row in self.sources if early and row.spans)
        asked = list(dict.fromkeys([*self._list_values(self.sources), *segments, *self.listed]))
        sentences = [*map(mark_spans, self.sources), *(Marked(text, ()) for text in asked)]
        replies = self.translator.translate_marked(sentences)
        texts = [reply.text if reply else "" for reply in replies]
        self.fragments.update(keep_usable_replies(asked, texts[len(self.sources) :]))
        rows = list(map(transfer_by_markers, self.blanks, replies))
        return texts[: len(rows)], [[row] for row in trim_function_words(rows, self.fragments)]

    def _try_segments(self, blank: Row) -> Row:
        return transfer_by_segments(blank, self.fragments, self.settings.verbatim)

    def _try_projection(
        self, blanks: Sequence[Row], texts: Sequence[str], indices: Sequence[int]
    ) -> list[Row]:
        from slu_port.transfer.placing import transfer_by_projection

        values = self._list_values(blanks[index].original for index in indices)
        glosses: dict[str, str] = {}
        with suppress(MissingEntriesError):  # they only help, so a file may lack them
            glosses = translate_all(self.translator, values)
        self.fragments.update(glosses)
        return transfer_by_projection(
            blanks, texts, glosses=glosses, embeddings=self.settings.embeddings, labelled=indices
        )

    def _add_fallbacks(self, texts: Sequence[str], outcomes: Sequence[Outcome]) -> None:
        """Try other methods on the dropped rows. If word order holds, all get segments too."""
        same_order = keeps_order(filter(None, map(find_best_row, outcomes)))
        failed = [index for index, outcome in enumerate(outcomes) if not find_best_row(outcome)]
        if failed and self.translator.keeps_marks and not same_order:
            projected = self._try_projection(self.blanks, texts, failed)
            for index, row in zip(failed, projected, strict=True):
                _add_fallback(outcomes[index], row)
        wanted = [
            index
            for index, outcome in enumerate(outcomes)
            if self.sources[index].spans and (same_order or not find_best_row(outcome))
        ]
        self._translate_fragments(self._list_segments(self.sources[index] for index in wanted))
        for index in wanted:
            _add_fallback(
                outcomes[index], self._check_literals(self._try_segments(self.blanks[index]))
            )

    def _check_literals(self, row: Row) -> Row:
        """Drop a row that lost a literal. The shield guards each text, but not across segments."""
        source, verbatim = row.original, self.settings.verbatim
        if not (found := self.translator.find_literals(source.text)):
            return row
        fixed = {i for s in source.spans if s.label in verbatim for i in range(s.start, s.end)}
        literals = [each for each in found if fixed.isdisjoint(range(each.start, each.end))]
        if row.kind == "utterance" and locate(literals, row.text) is None:
            return drop_labels(row, row.text, "literal lost")
        by_pieces = self.settings.method == "segments"
        asked = self._list_segments([source]) if by_pieces else (source.text, source.text.strip())
        is_whole = self.translator.damaged.isdisjoint(asked)
        return row if is_whole else replace(row, fault="literal lost")

    def _find_copied_names(self) -> set[tuple[str, str]]:
        if self.settings.method == "segments" or self.translator.is_table:
            return set()
        return find_copied_names(self.sources, self.fragments, self.translator.shield.language)

    def _translate_fragments(self, texts: Iterable[str]) -> None:
        """Translate the fragments that are new.

        A `file:` may hold only whole sentences, and then gives none. One with most of the fragments
        was meant to have them all, so its gaps are an error.
        """
        missing = [text for text in texts if text not in self.fragments]
        try:
            self.fragments.update(translate_all(self.translator, missing))
        except MissingEntriesError as error:
            sentences = {row.text.strip() for row in self.sources}
            if 2 * len(error.missing) <= len(set(filter(has_letters, missing)) - sentences):
                raise

    def _list_segments(self, rows: Iterable[Utterance]) -> list[str]:
        return list_segment_texts(rows, self.settings.verbatim)

    def _list_values(self, rows: Iterable[Utterance]) -> list[str]:
        """List the spans' words, whose translations on their own are their glosses."""
        spans = ((row.surface(span).strip(), span.label) for row in rows for span in row.spans)
        return [text for text, label in spans if label not in self.settings.verbatim]


def _deal_entries(rows: Sequence[Utterance], table: Shielded) -> dict[int, list[str]]:
    """Share out the translations of each text that has several in a table, by the rows' positions.

    With an entry for each row of that text, they are taken in order. Otherwise each row gets all.
    """
    places: dict[str, list[int]] = {}
    for position, row in enumerate(rows):
        places.setdefault(row.text.strip(), []).append(position)
    dealt: dict[int, list[str]] = {}
    for text, positions in places.items():
        if len(set(entries := table.route.list_entries(text))) < 2:
            continue
        if len(entries) == len(positions):
            dealt |= {position: [entry] for position, entry in zip(positions, entries, strict=True)}
        elif len({(rows[at].intent, rows[at].spans) for at in positions}) == 1:
            dealt |= dict.fromkeys(positions, sorted(dict.fromkeys(entries), key=not_))
        else:
            raise TranslatorError(
                f"{table.name}: {text[:100]!r} has {len(entries)} translations, and is the text of "
                f"{len(positions)} utterances with different labels; give it one translation, or "
                "one for each utterance in the corpus's order"
            )
    return dealt


def _add_fallback(outcome: Outcome, row: Row) -> None:
    """Add another method's row, if it has labels. The outcome keeps the first method's fault."""
    if row.kind == "utterance":
        outcome.append(replace(row, fault=None))


def _tidy(outcome: Outcome) -> Outcome:
    """Drop the rows that are too long or repeat another, and put those without labels last."""
    distinct: dict[tuple[str, Utterance], Row] = {}
    for row in outcome:
        row = drop_labels(row, "", "too long") if len(row.text) > MAX_UTTERANCE_CHARS else row
        distinct.setdefault((row.kind, row.utterance), row)
    return sorted(distinct.values(), key=lambda row: row.kind == "sentence")
