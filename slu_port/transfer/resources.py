"""Porting the synonyms and value lists that travel with a corpus."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from slu_port.core.corpus import Corpus, Resources
from slu_port.formats.values import merge_lists
from slu_port.lang.tokens import normalise
from slu_port.transfer.ported import Outcome, Ported
from slu_port.transfer.settings import TransferSettings

_log = logging.getLogger(__name__)

Lists = Mapping[str, tuple[str, ...]]


def port_resources(
    corpus: Corpus,
    ports: Iterable[Ported],
    settings: TransferSettings,
    reviewed: Mapping[str, Sequence[str]] | None = None,
) -> Resources:
    """These translators' ways of saying each value, or a reviewer's in their place.

    Canonical values and regexes do not change.
    """
    tables = [ported.values for ported in ports]

    def wordings(way: str) -> Sequence[str]:
        if reviewed and way in reviewed:
            return reviewed[way]
        return [table[way] for table in tables if way in table] or [way]

    return _reworded(corpus.resources, settings, wordings, keep_originals=True)


def warn_of_gaps(corpus: Corpus, ports: Collection[Ported], settings: TransferSettings) -> None:
    """Tell the user of the values that no translator gave a wording of their own."""
    texts = resource_texts(corpus.resources, settings)
    if left := [text for text in texts if not any(text in ported.values for ported in ports)]:
        _log.warning(
            "%d synonyms and listed values, such as %r, have no translation and stay as written",
            len(left),
            left[0],
        )
    _warn_of_shared(
        _unique(ported.values[way] for ported in ports for way in ways if way in ported.values)
        for ways in _ways(corpus.resources, settings).values()
    )


def project_resources(
    corpus: Corpus, outcomes: Iterable[Outcome], settings: TransferSettings
) -> Resources:
    """With no translator, each value is said as the spans that held it now are, or is left out."""
    resources, wordings = corpus.resources, _projected_wordings(outcomes, settings)
    texts = resource_texts(resources, settings)
    if left := [text for text in texts if normalise(text) not in wordings]:
        _log.warning(
            "%d synonyms and listed values, such as %r, are in no translated utterance and are "
            "left out; --keep LABEL keeps a label's list as written",
            len(left),
            left[0],
        )
    _warn_of_shared(
        _unique(wording for way in ways for wording in wordings.get(normalise(way), ()))
        for ways in _ways(resources, settings).values()
    )
    return _reworded(
        resources,
        settings,
        lambda way: wordings.get(normalise(way), ()),
        keep_originals=bool(settings.keep),
    )


def resource_texts(resources: Resources, settings: TransferSettings) -> list[str]:
    """The synonyms and listed values that each translator is asked for."""
    lists = [
        values for label, values in resources.lookups.items() if label not in settings.verbatim
    ]
    lists += _ways(resources, settings).values()
    return list(dict.fromkeys(text for texts in lists for text in texts))


def _projected_wordings(outcomes: Iterable[Outcome], settings: TransferSettings) -> Lists:
    """What the spans became, by their normalised words in the source."""
    return merge_lists(
        (normalise(outcome.source.surface(outcome.source.spans[n])), [version.row.surface(span)])
        for outcome in outcomes
        for version in outcome.versions
        for n, span in zip(version.origins, version.row.spans, strict=True)
        if span.label not in settings.replace
    )


def _reworded(
    resources: Resources,
    settings: TransferSettings,
    wordings: Callable[[str], Iterable[str]],
    *,
    keep_originals: bool,
) -> Resources:
    def reworded(ways: Iterable[str]) -> tuple[str, ...]:
        return _unique(wording for way in ways for wording in wordings(way))

    lookups = {
        label: values if label in settings.keep else reworded(values)
        for label, values in resources.lookups.items()
    }
    ways = _ways(resources, settings)
    translations = {value: reworded(known) for value, known in ways.items()}
    synonyms = _unambiguous(translations, ways if keep_originals else {})
    return replace(
        resources, synonyms=synonyms, lookups=merge_lists(lookups.items()) | settings.replace
    )


def _ways(resources: Resources, settings: TransferSettings) -> Lists:
    """The source language's ways of saying each canonical value, itself included."""
    ways = {value: _unique((value, *others)) for value, others in resources.synonyms.items()}
    known = {normalise(way) for listed in ways.values() for way in listed}
    for label in sorted(resources.lookups.keys() - resources.open_labels - settings.verbatim):
        listed = resources.lookups[label]
        ways |= {value: (value,) for value in listed if normalise(value) not in known}
    return ways


def _unambiguous(translations: Lists, originals: Lists) -> Lists:
    """A translation that two values share stands for neither. Kept spans need the originals."""
    claims = Counter(normalise(way) for ways in translations.values() for way in ways)
    synonyms = {}
    for value, ways in translations.items():
        new = [way for way in ways if claims[normalise(way)] == 1]
        old = [way for way in originals.get(value, ()) if not claims[normalise(way)]]
        synonyms[value] = tuple(way for way in (*new, *old) if way != value)
    return synonyms


def _warn_of_shared(translations: Iterable[Iterable[str]]) -> None:
    claims = Counter(normalise(way) for ways in translations for way in ways)
    if shared := [way for way, count in claims.items() if count > 1]:
        _log.warning(
            "%d translations, such as %r, fit several canonical values and are no one's synonym",
            len(shared),
            shared[0],
        )


def _unique(texts: Iterable[str]) -> tuple[str, ...]:
    by_form: dict[str, str] = {}
    for text in texts:
        by_form.setdefault(normalise(text), text)
    return tuple(by_form.values())
