"""Which translations of the questions to train on, and whether to add the source ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from slu_port.core.cache import fingerprint
from slu_port.qa.evaluation import accuracy, outcomes_of
from slu_port.qa.links import Links, union
from slu_port.qa.results import Selection
from slu_port.qa.settings import QaSettings, RankerKind
from slu_port.qa.training import train_character
from slu_port.search.settings import SearchSettings
from slu_port.search.subsets import search_subsets
from slu_port.search.workers import open_workers

_SOURCE = "the source language"


@dataclass(frozen=True)
class _DevAccuracy:
    parts: Mapping[str, Links]
    language: str
    settings: QaSettings
    dev: Links

    def __call__(self, names: Sequence[str]) -> float:
        links = union([self.parts[name] for name in names])
        return accuracy(outcomes_of(train_character(links, self.language, self.settings), self.dev))


def select(
    translations: Mapping[str, Links],
    source_links: Links | None,
    dev: Links | None,
    language: str,
    settings: QaSettings,
    search: SearchSettings,
) -> Selection:
    """The best subset on dev, with `source_links` unless they make it worse. No dev: everything."""
    if dev is None:
        return Selection(tuple(translations), source_links is not None)
    neural = settings.ranker == RankerKind.NEURAL
    # Embeddings are slow, so n-grams alone choose for the neural ranker.
    settings = QaSettings() if neural else settings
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
    best = result.best
    # The neural ranker's embeddings learn from the source questions.
    both = source_links is not None and (neural or scorer((*best.names, _SOURCE)) >= best.score)
    return Selection(best.names, both, result)
