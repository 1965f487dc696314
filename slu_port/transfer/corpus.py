"""Carrying a whole corpus across, with the method that suits each translator."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from msgspec import structs

from slu_port.core.corpus import Corpus
from slu_port.core.errors import SettingsError, TranslatorError
from slu_port.core.languages import language_tag
from slu_port.core.threads import map_in_threads
from slu_port.core.utterance import MAX_UTTERANCE_CHARS, Utterance
from slu_port.formats.values import with_canonical_values
from slu_port.lang.identifying import check_language
from slu_port.transfer.edges import with_trimmed_edges
from slu_port.transfer.markers import by_markers, marked
from slu_port.transfer.ported import Outcome, Ported
from slu_port.transfer.requests import dealt_entries, translate_all, usable_replies
from slu_port.transfer.resources import port_resources, resource_texts, warn_of_gaps
from slu_port.transfer.segments import by_segments, keeps_order, segment_texts
from slu_port.transfer.settings import TransferSettings
from slu_port.transfer.values import with_value_policies
from slu_port.translators.checks import has_letters
from slu_port.translators.file import MissingEntriesError
from slu_port.translators.protocol import Marked, MarkingTranslator, Translator
from slu_port.translators.shield import Shielded, TranslatedName, add_shield, find_translated_names
from slu_port.translators.shield.names import find_copied_names
from slu_port.translators.shield.rules import locate

_log = logging.getLogger(__name__)


def transfer_corpus(
    corpus: Corpus,
    translators: Sequence[Translator],
    source: str,
    target: str,
    settings: TransferSettings,
) -> dict[str, Ported]:
    """Each translator's annotated translation, by its name. None depends on another."""
    settings.check_labels(corpus)
    rows = with_canonical_values(corpus, corpus.resources)
    shield = settings.shield(corpus, source, target)
    values = resource_texts(corpus.resources, settings)
    transfers = [
        _Transfer(rows, values, add_shield(each, shield), settings, target) for each in translators
    ]
    results = map_in_threads(_Transfer.run, transfers, len(transfers))
    ports = {each.name: ported for ported, each in zip(results, translators, strict=True)}
    for name, ported in ports.items():
        ported.counts.warn_of_vanished(f"{name}, {source} to {target}")
    warn_of_gaps(corpus, ports.values(), settings)
    return ports


def name_candidates(
    corpus: Corpus,
    ports: Mapping[str, Ported],
    source: str,
    target: str,
    settings: TransferSettings,
) -> list[TranslatedName]:
    """Frequent words that look like names and were translated. The user is told of them."""
    pairs = {
        name: [(it.source.text, it.versions[0].row.text) for it in ported.outcomes if it.versions]
        for name, ported in ports.items()
    }
    return find_translated_names(settings.shield(corpus, source, target), pairs)


def translate_corpus(
    corpus: Corpus, translator: Translator, source: str, target: str, settings: TransferSettings
) -> Corpus:
    """One translator's best version of each utterance, with the corpus's value lists."""
    check_language(corpus.texts, source, corpus.place(0))
    ported = transfer_corpus(corpus, [translator], source, target, settings)[translator.name]
    if not ported.best:
        raise TranslatorError(
            f"{translator.name}: no utterance crossed ({ported.counts.summary()}); "
            "check the languages, or choose another translator"
        )
    _log.info("%s: %s", translator.name, ported.counts.summary())
    name_candidates(corpus, {translator.name: ported}, source, target, settings)
    resources = port_resources(corpus, [ported], settings)
    return replace(
        corpus,
        utterances=ported.best,
        language=language_tag(target),
        resources=resources,
        places=(),
    )


@dataclass(frozen=True)
class _Transfer:
    rows: Sequence[Utterance]
    listed: Sequence[str]
    """The corpus's synonyms and listed values."""
    translator: Shielded
    settings: TransferSettings
    target: str
    fragments: dict[str, str] = field(default_factory=dict)
    """The translations so far of segments, spans' words and listed values."""

    def run(self) -> Ported:
        texts, outcomes = self._by_chosen_method()
        outcomes = list(map(self._with_literals, outcomes))
        if self.settings.method == "auto":
            outcomes = self._with_fallbacks(texts, outcomes)
        outcomes = with_value_policies(outcomes, self.settings, self.target, self._copied_names())
        outcomes = list(map(self._finished, outcomes))
        sentences = map(_whole_sentence, outcomes, texts)
        self._translate_fragments(self.listed)
        return Ported(
            tuple(outcomes),
            tuple(text if len(text) <= MAX_UTTERANCE_CHARS else "" for text in sentences),
            {text: self.fragments[text] for text in self.listed if text in self.fragments},
        )

    def _by_chosen_method(self) -> tuple[list[str], list[Outcome]]:
        """Each row's translation as a whole sentence, and its outcome."""
        method = self.settings.method
        if method == "markers" or (method == "auto" and self._can_mark()):
            return self._by_markers()
        segments = self._segment_texts(self.rows) if method == "segments" else []
        sources = [row.text.strip() for row in self.rows]
        found = translate_all(self.translator, filter(None, [*segments, *sources]))
        self.fragments.update((text, found[text]) for text in segments if text in found)
        texts = [found.get(text, "") for text in sources]
        if method == "segments":
            return texts, list(map(self._by_segments, self.rows))
        dealt = dealt_entries(self.rows, self.translator) if self.translator.is_table else {}
        texts = [dealt.get(index, [text])[0] for index, text in enumerate(texts)]
        further = [(index, text) for index, own in dealt.items() for text in own[1:]]
        rows = [*self.rows, *(self.rows[index] for index, _ in further)]
        placed = self._by_projection(
            rows, [*texts, *(text for _, text in further)], range(len(rows))
        )
        outcomes = placed[: len(texts)]
        for (index, _), outcome in zip(further, placed[len(texts) :], strict=True):
            outcomes[index] = outcomes[index].backed_by(outcome)
        return texts, outcomes

    def _by_markers(self) -> tuple[list[str], list[Outcome]]:
        """Fragments go with the sentences, since Apertium loads its pair for each call."""
        if not isinstance(self.translator, MarkingTranslator):
            raise SettingsError(
                f"{self.translator.name} cannot carry markers; "
                "choose the method auto, projection or segments"
            )
        # `auto` mostly wants the segments next. A server is not paid for them on that chance.
        early = self.settings.method == "auto" and not self.translator.online
        segments = self._segment_texts(row for row in self.rows if early and row.spans)
        asked = list(dict.fromkeys([*self._value_texts(self.rows), *segments, *self.listed]))
        sentences = [*map(marked, self.rows), *(Marked(text, ()) for text in asked)]
        replies = self.translator.translate_marked(sentences)
        texts = [reply.text if reply else "" for reply in replies]
        self.fragments.update(usable_replies(asked, texts[len(self.rows) :]))
        outcomes = list(map(by_markers, self.rows, replies))
        return texts[: len(self.rows)], with_trimmed_edges(outcomes, self.fragments)

    def _by_segments(self, row: Utterance) -> Outcome:
        return by_segments(row, self.fragments, self.settings.verbatim)

    def _by_projection(
        self, rows: Sequence[Utterance], texts: Sequence[str], indices: Sequence[int]
    ) -> list[Outcome]:
        from slu_port.transfer.projection import by_projection

        values = self._value_texts(rows[index] for index in indices)
        glosses: dict[str, str] = {}
        with suppress(MissingEntriesError):  # they only help, so a file may lack them
            glosses = translate_all(self.translator, values)
        self.fragments.update(glosses)
        embeddings = self.settings.embeddings
        return by_projection(rows, texts, glosses=glosses, embeddings=embeddings, labelled=indices)

    def _with_fallbacks(self, texts: Sequence[str], outcomes: list[Outcome]) -> list[Outcome]:
        """Where the languages share their word order, every row gets a version by segments too."""
        same_order = keeps_order(outcomes)
        failed = [index for index, outcome in enumerate(outcomes) if not outcome.versions]
        if failed and self._can_mark() and not same_order:
            projected = self._by_projection(self.rows, texts, failed)
            for index, outcome in zip(failed, projected, strict=True):
                outcomes[index] = outcomes[index].backed_by(outcome)
        wanted = [
            index
            for index, outcome in enumerate(outcomes)
            if outcome.source.spans and (same_order or not outcome.versions)
        ]
        self._translate_fragments(self._segment_texts(self.rows[index] for index in wanted))
        for index in wanted:
            segmented = self._with_literals(self._by_segments(self.rows[index]))
            outcomes[index] = outcomes[index].backed_by(segmented)
        return outcomes

    def _with_literals(self, outcome: Outcome) -> Outcome:
        """The shield guards each text, but a segment's edge may lie inside a literal."""
        row, verbatim = outcome.source, self.settings.verbatim
        if not (found := self.translator.literals(row.text)):
            return outcome
        fixed = {i for s in row.spans if s.label in verbatim for i in range(s.start, s.end)}
        literals = [each for each in found if fixed.isdisjoint(range(each.start, each.end))]
        whole = tuple(v for v in outcome.versions if locate(literals, v.row.text) is not None)
        by_pieces = self.settings.method == "segments"
        asked = self._segment_texts([row]) if by_pieces else (row.text, row.text.strip())
        if whole == outcome.versions and self.translator.damaged.isdisjoint(asked):
            return outcome
        return Outcome(row, whole, "literal lost")

    def _copied_names(self) -> set[tuple[str, str]]:
        if self.settings.method == "segments" or self.translator.is_table:
            return set()
        return find_copied_names(self.rows, self.fragments, self.translator.shield.language)

    def _finished(self, outcome: Outcome) -> Outcome:
        versions = tuple(
            structs.replace(version, translator=self.translator.name)
            for version in outcome.versions
            if len(version.row.text) <= MAX_UTTERANCE_CHARS
        )
        fault = "too long" if outcome.versions and not versions else outcome.fault
        return Outcome(outcome.source, versions, fault)

    def _translate_fragments(self, texts: Iterable[str]) -> None:
        """A file that holds only the rows' sentences gives no fragments.

        One with most of the fragments was meant to have them all, so its gaps are an error.
        """
        missing = [text for text in texts if text not in self.fragments]
        try:
            self.fragments.update(translate_all(self.translator, missing))
        except MissingEntriesError as error:
            sentences = {row.text.strip() for row in self.rows}
            if 2 * len(error.missing) <= len(set(filter(has_letters, missing)) - sentences):
                raise

    def _can_mark(self) -> bool:
        return isinstance(self.translator, MarkingTranslator)

    def _segment_texts(self, rows: Iterable[Utterance]) -> list[str]:
        return segment_texts(rows, self.settings.verbatim)

    def _value_texts(self, rows: Iterable[Utterance]) -> list[str]:
        """The spans' words, whose translations on their own are their glosses."""
        spans = ((row.surface(span).strip(), span.label) for row in rows for span in row.spans)
        return [text for text, label in spans if label not in self.settings.verbatim]


def _whole_sentence(outcome: Outcome, translation: str) -> str:
    """The translation of the whole sentence, with kept and local values where they are known."""
    best = outcome.versions[0] if outcome.versions else None
    return best.row.text if best and best.method != "segments" else translation
