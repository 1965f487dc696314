"""Carrying a whole corpus across, with the method that suits each translator."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from slu_port.core.corpus import Corpus
from slu_port.core.errors import SettingsError, TranslatorError
from slu_port.core.languages import language_tag
from slu_port.core.utterance import MAX_UTTERANCE_CHARS, Utterance
from slu_port.transfer.edges import with_trimmed_edges
from slu_port.transfer.markers import by_markers, marked
from slu_port.transfer.ported import Outcome, Ported
from slu_port.transfer.requests import (
    translate_all,
    translate_fragments,
    translate_if_held,
    translate_with_marked,
)
from slu_port.transfer.resources import port_resources, resource_texts, warn_of_gaps
from slu_port.transfer.segments import by_segments, keeps_order, segment_texts
from slu_port.transfer.settings import TransferSettings
from slu_port.transfer.values import with_canonical_values, with_value_policies
from slu_port.translators.protocol import MarkingTranslator, Translator
from slu_port.translators.shield import Shielded, TranslatedName, shielded, translated_names
from slu_port.translators.shield.rules import locate
from slu_port.translators.threads import in_threads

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
    rows = with_canonical_values(corpus)
    shield = settings.shield(corpus, source, target)
    values = resource_texts(corpus.resources, settings)
    transfers = [_Transfer(rows, values, shielded(each, shield), settings) for each in translators]
    results = in_threads(_Transfer.run, transfers, len(transfers))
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
    return translated_names(settings.shield(corpus, source, target), pairs)


def translate_corpus(
    corpus: Corpus, translator: Translator, source: str, target: str, settings: TransferSettings
) -> Corpus:
    """One translator's best version of each utterance, with the corpus's value lists."""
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
    values: Sequence[str]
    translator: Shielded
    settings: TransferSettings

    def run(self) -> Ported:
        method = self.settings.method
        if method == "markers" or (method == "auto" and self._can_mark()):
            texts, outcomes, pieces = self._by_markers()
        elif method == "segments":
            texts, pieces = self._sentences(self._segment_texts(self.rows))
            outcomes = [by_segments(row, pieces, self.settings.verbatim) for row in self.rows]
        else:
            texts, pieces = self._sentences()
            outcomes = self._by_projection(texts, range(len(self.rows)))
        outcomes = list(map(self._with_literals, outcomes))
        if method == "auto":
            outcomes = self._with_fallbacks(texts, outcomes, pieces)
        outcomes = list(map(self._finished, with_value_policies(outcomes, self.settings)))
        sentences = map(_whole_sentence, outcomes, texts)
        pieces |= self._fragments([text for text in self.values if text not in pieces])
        return Ported(
            tuple(outcomes),
            tuple(text for text in sentences if 0 < len(text) <= MAX_UTTERANCE_CHARS),
            {text: pieces[text] for text in self.values if text in pieces},
        )

    def _with_literals(self, outcome: Outcome) -> Outcome:
        """The shield guards each text, but a segment's edge may lie inside a literal."""
        row, verbatim = outcome.source, self.settings.verbatim
        if not (found := self.translator.literals(row.text)):
            return outcome
        fixed = [span for span in row.spans if span.label in verbatim]
        literals = [
            it for it in found if not any(s.start < it.end and it.start < s.end for s in fixed)
        ]
        whole = tuple(v for v in outcome.versions if locate(literals, v.row.text) is not None)
        asked = {row.text, row.text.strip()}
        if self.settings.method == "segments":
            asked = set(self._segment_texts([row]))
        if whole == outcome.versions and asked.isdisjoint(self.translator.damaged):
            return outcome
        return Outcome(row, whole, "literal lost")

    def _finished(self, outcome: Outcome) -> Outcome:
        name = self.translator.name
        fitting = [v for v in outcome.versions if len(v.row.text) <= MAX_UTTERANCE_CHARS]
        fault = "too long" if outcome.versions and not fitting else outcome.fault
        return Outcome(
            outcome.source, tuple(structs.replace(v, translator=name) for v in fitting), fault
        )

    def _fragments(self, texts: Sequence[str]) -> dict[str, str]:
        return translate_fragments(self.translator, texts, self.rows)

    def _with_fallbacks(
        self, texts: Sequence[str], outcomes: list[Outcome], known: dict[str, str]
    ) -> list[Outcome]:
        """Where the languages share their word order, every row gets a version by segments too."""
        same_order = keeps_order(outcomes)
        failed = [index for index, outcome in enumerate(outcomes) if not outcome.versions]
        if failed and self._can_mark() and not same_order:
            for index, projected in zip(failed, self._by_projection(texts, failed), strict=True):
                outcomes[index] = outcomes[index].backed_by(projected)
        wanted = [
            index
            for index, outcome in enumerate(outcomes)
            if outcome.source.spans and (same_order or not outcome.versions)
        ]
        needed = self._segment_texts(self.rows[index] for index in wanted)
        pieces = known | self._fragments([text for text in needed if text not in known])
        for index in wanted:
            segmented = by_segments(self.rows[index], pieces, self.settings.verbatim)
            outcomes[index] = outcomes[index].backed_by(self._with_literals(segmented))
        return outcomes

    def _by_markers(self) -> tuple[list[str], list[Outcome], dict[str, str]]:
        """The sentences' translations, their outcomes, and the fragments that went with them."""
        if not isinstance(self.translator, MarkingTranslator):
            raise SettingsError(
                f"{self.translator.name} cannot carry markers; "
                "choose the method auto, projection or segments"
            )
        values = self._value_texts(self.rows)
        # `auto` mostly wants the segments next. A server is not paid for them on that chance.
        early = self.settings.method == "auto" and not self.translator.online
        segments = self._segment_texts(row for row in self.rows if early and row.spans)
        sentences = [marked(row) for row in self.rows]
        replies, pieces = translate_with_marked(
            self.translator, sentences, [*values, *segments, *self.values]
        )
        outcomes = [by_markers(*pair) for pair in zip(self.rows, replies, strict=True)]
        glosses = {text: pieces[text] for text in values if text in pieces}
        texts = [reply.text if reply else "" for reply in replies]
        return texts, with_trimmed_edges(outcomes, glosses), pieces

    def _by_projection(self, texts: Sequence[str], indices: Sequence[int]) -> list[Outcome]:
        from slu_port.transfer.projection import by_projection

        values = self._value_texts(self.rows[index] for index in indices)
        outcomes = by_projection(
            self.rows,
            texts,
            glosses=translate_if_held(self.translator, values),
            embeddings=self.settings.embeddings,
            labelled=indices,
        )
        # The lost span's words may still be there, and would be learned as unlabelled.
        return [Outcome(o.source, fault=o.fault) if o.fault else o for o in outcomes]

    def _can_mark(self) -> bool:
        return isinstance(self.translator, MarkingTranslator)

    def _sentences(self, fragments: Sequence[str] = ()) -> tuple[list[str], dict[str, str]]:
        """Each row's translation, and those of the fragments, from one call."""
        texts = [row.text.strip() for row in self.rows]
        found = translate_all(self.translator, filter(None, [*fragments, *texts]))
        pieces = {text: found[text] for text in fragments if text in found}
        return [found.get(text, "") for text in texts], pieces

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
