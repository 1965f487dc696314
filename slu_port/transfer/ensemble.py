"""Which translators a port uses, and which examples a slow one is given.

With none named, the ensemble is one neural model, which is fetched if need be, and Apertium's
routes. A local model is probed before it is trusted with a corpus, since a wrong download or a
wrong language token gives fluent text and no error.
"""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from slu_port.core.cache import fingerprint
from slu_port.core.errors import TranslatorError
from slu_port.core.extras import extra_remedy, installed
from slu_port.core.rows import Row
from slu_port.lang.identifying import is_in_another_language
from slu_port.translators.engine import translate_all
from slu_port.translators.hf import LIBRARIES, NeuralModel
from slu_port.translators.hf_models import KnownModel, list_default_models
from slu_port.translators.registry import (
    MAX_DEFAULTS,
    list_installed_routes,
    list_translators,
    open_translator,
    open_translators,
)
from slu_port.translators.shield.literals import find_shaped_literals
from slu_port.translators.shield.translator import Shielded

_log = logging.getLogger(__name__)

_PROBES, _LEAST_PROBES = 10, 3
_PROBE_BYTES = range(20, 100)


class Ensemble(NamedTuple):
    """The translators, best first, and what was said of those that were left out."""

    translators: list[Shielded]
    left_out: list[str]


class _Probe(NamedTuple):
    """Some of the user's own sentences. `encoder` is None where none may be opened."""

    texts: Sequence[str]
    source: str
    target: str
    encoder: str | None

    def find_fault(self, translator: Shielded) -> str | None:
        """Say what is wrong with a local model's translations, if anything is."""
        is_local = any(isinstance(hop.engine, NeuralModel) for hop in translator.route.hops)
        if not is_local or translator.is_table or not self.texts:
            return None
        found = translate_all(translator, self.texts)
        if len(self.texts) < _LEAST_PROBES:
            return None
        if 2 * len(found) < len(self.texts):
            return "it gave no translation of most test sentences"
        example = '"{}" became "{}"'.format(*next(iter(found.items())))
        if is_in_another_language(" ".join(found.values()), self.target):
            return f"its test sentences are not in {self.target}: {example}"
        if self._are_far(list(found), list(found.values())):
            return f"its test sentences are far in meaning from their sources: {example}"
        return None

    def _are_far(self, sources: list[str], translations: list[str]) -> bool:
        """Whether most translations are nearer to another's source than to their own."""
        from slu_port.models.neural.encoder import open_encoder, why_no_encoder

        if self.encoder is None or why_no_encoder(self.encoder, self.source, self.target):
            return False
        embed = open_encoder(self.encoder).sentences
        cosines = embed(translations) @ embed(sources).T
        return 2 * sum(cosines.diagonal() < cosines.max(1)) > len(sources)


def choose_ensemble(
    specs: Sequence[object] | None,
    source: str,
    target: str,
    texts: Iterable[str] = (),
    encoder: str | None = None,
) -> Ensemble:
    """Open the named translators or the default ones, less those that fail a probe of `texts`.

    `encoder` names the one that may judge meanings, and is empty for the default.
    """
    probe, ensemble = _Probe(_pick_probes(texts), source, target, encoder), Ensemble([], [])

    def consider(translator: Shielded, fault: str | None) -> None:
        if fault:
            leave_out(f"{translator.name} is left out, as {fault}")
        else:
            ensemble.translators.append(translator)

    def leave_out(message: str) -> None:
        _log.warning("%s", message)
        ensemble.left_out.append(message)

    if specs:
        for translator in open_translators(specs, source, target):
            consider(translator, probe.find_fault(translator))
        if not ensemble.translators:
            raise TranslatorError("every translator was left out; name another")
        return ensemble
    models = list_default_models(source, target)
    if models and not installed(*LIBRARIES):
        leave_out(f"No neural translator is used; {extra_remedy('hf')}")
        models = []
    for model in models:
        try:
            consider(translator := _fetch(model, source, target), probe.find_fault(translator))
        except TranslatorError as error:
            leave_out(f"Going on without {error}")
        if ensemble.translators:
            break
    routes = list_installed_routes(source, target)[: MAX_DEFAULTS - len(ensemble.translators)]
    ensemble.translators.extend(open_translators(routes, source, target))
    if not ensemble.translators:
        raise TranslatorError(_explain_lack(source, target))
    return ensemble


def choose_translator(
    spec: object, source: str, target: str, texts: Iterable[str] = (), encoder: str | None = None
) -> Shielded:
    """Open the one translator that was named or, with no `spec`, the best default one."""
    return choose_ensemble([spec] if spec else [], source, target, texts, encoder).translators[0]


def _fetch(model: KnownModel, source: str, target: str) -> Shielded:
    """Open a default model. A download that fails is not tried again for a day."""
    if not (reason := model.find_refusal()):
        try:
            return open_translator(model.spec, source, target)
        except TranslatorError as error:
            if model.is_downloaded:
                raise
            cause = str(error.__context__ or error).strip().partition("\n")[0]
            model.remember_refusal(reason := cause)
    raise TranslatorError(
        f"{model.spec}, which cannot be downloaded ({reason}); it is tried again after a day, "
        "or when you name it with --translator"
    )


def _explain_lack(source: str, target: str) -> str:
    offers = [offer for offer in list_translators(source, target) if not offer.online]
    best_of_kind = {offer.spec.partition(":")[0]: offer for offer in reversed(offers)}
    remedy = "".join(
        f"--translator {o.spec} {o.status}; " for o in best_of_kind.values() if o.needs
    )
    return (
        f"no offline translator from {source} to {target} can be used; {remedy}"
        f"for all choices, run: slu-port translators --from {source} --to {target}"
    )


def _pick_probes(texts: Iterable[str]) -> list[str]:
    """Pick plain sentences of middling length, by a hash so that an edit seldom changes them."""
    fit = {text for text in texts if len(text.encode()) in _PROBE_BYTES}
    plain = (t for t in sorted(fit, key=fingerprint) if not any(find_shaped_literals(t)))
    return list(islice(plain, _PROBES))


def choose_examples_for(translator: Shielded, sources: Sequence[Row], most: int) -> Sequence[Row]:
    """Give a slow translator at `most` so many rows, in their order, and any other all of them.

    Each intent with each set of labels gives a row in turn, so the rare ones are given whole. A
    hash orders the rows of one kind, so that an edit to the corpus changes little of the sample.
    """
    if not (translator.route.is_slow and 0 < most < len(sources)):
        return sources
    taken, turns, seen = Counter[object](), {}, set()
    for number in sorted(range(len(sources)), key=lambda n: fingerprint(sources[n].text)):
        row = sources[number].utterance
        kind = row.intent, frozenset(span.label for span in row.spans)
        taken[kind] += (kind, row.text) not in seen
        turns[number] = (kind, row.text) in seen, taken[kind]
        seen.add((kind, row.text))
    return [sources[number] for number in sorted(sorted(turns, key=turns.__getitem__)[:most])]
