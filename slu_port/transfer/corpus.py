"""Carrying a whole corpus across, with each translator on its own."""

from collections.abc import Iterable, Sequence

from slu_port.core.corpus import Corpus
from slu_port.transfer.markers import by_markers, marked
from slu_port.transfer.ported import Outcome, Ported
from slu_port.transfer.segments import by_segments, segment_texts
from slu_port.transfer.settings import TransferSettings
from slu_port.translators.protocol import MarkingTranslator, Translator


def transfer_corpus(
    corpus: Corpus,
    translators: Sequence[Translator],
    source: str,
    target: str,
    settings: TransferSettings,
) -> dict[str, Ported]:
    """Each translator's annotated translation, by its name."""
    return {translator.name: _transfer(corpus, translator, settings) for translator in translators}


def _transfer(corpus: Corpus, translator: Translator, settings: TransferSettings) -> Ported:
    pieces = _translate(translator, segment_texts(corpus))
    outcomes = [by_segments(row, pieces) for row in corpus]
    if settings.method == "segments" or not isinstance(translator, MarkingTranslator):
        whole = _translate(translator, (row.text.strip() for row in corpus))
        sentences = [whole[text] for row in corpus if (text := row.text.strip()) in whole]
        return Ported(tuple(outcomes), tuple(sentences))
    labelled = [index for index, row in enumerate(corpus) if row.spans]
    replies = translator.translate_marked([marked(corpus[index]) for index in labelled])
    for index, reply in zip(labelled, replies, strict=True):
        first, second = by_markers(corpus[index], reply), outcomes[index]
        known = [version.row for version in first.versions]
        rest = tuple(version for version in second.versions if version.row not in known)
        outcomes[index] = Outcome(first.source, first.versions + rest, first.fault)
    return Ported(tuple(outcomes), tuple(o.versions[0].row.text for o in outcomes if o.versions))


def _translate(translator: Translator, texts: Iterable[str]) -> dict[str, str]:
    distinct = list(dict.fromkeys(texts))
    replies = zip(distinct, translator.translate(distinct), strict=True)
    return {text: reply.strip() for text, reply in replies if reply and reply.strip()}
