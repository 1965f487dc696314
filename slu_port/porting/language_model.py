"""The language model for speech recognition, from the translators' whole sentences."""

import logging
from pathlib import Path

from slu_port.core.extras import installed
from slu_port.ngram.language_model import build_language_model, subset_perplexity
from slu_port.ngram.perplexity import measure_perplexity
from slu_port.porting.job import Job
from slu_port.porting.results import LanguageModelResult
from slu_port.porting.translation import Ports
from slu_port.search.subsets import SearchResult, search_subsets

logger = logging.getLogger(__name__)


def search_language_model(job: Job, ports: Ports) -> SearchResult | None:
    """Each subset's dev perplexity, over the words of all translators."""
    if not job.inputs.dev:
        return None
    logger.info("Choosing the translators for the language model")
    texts, dev = _sentences(ports), [row.text for row in job.inputs.dev]
    # A subset takes less time than sending it to a worker, or than keeping its score.
    return search_subsets(
        list(ports),
        subset_perplexity(texts, dev, job.settings.lm),
        higher_is_better=False,
        description="language model",
        strategy=job.settings.search.strategy,
    )


def write_language_model(
    job: Job, ports: Ports, search: SearchResult | None, path: Path
) -> LanguageModelResult:
    """Write the best subset's model, and measure the file as a recognizer would read it."""
    inputs, names = job.inputs, search.best.names if search else tuple(ports)
    own = {"extra": inputs.extra, "logs": inputs.unlabelled}
    # A plain union is of the translations alone.
    general = {**(own if job.settings.lm.method != "union" else {}), "general": inputs.general_text}
    build_language_model(
        _sentences(ports),
        settings=job.settings.lm,
        chosen=names,
        dev=[row.text for row in inputs.dev] or None,
        annotated=[row for name in names for row in ports[name].rows],
        general={name: [row.text for row in rows] for name, rows in general.items() if rows},
    ).write_arpa(path)
    perplexities = [
        measure_perplexity(path, (row.text for row in rows)).value if rows else None
        for rows in ((inputs.dev, inputs.test) if installed("kenlm") else ())
    ]
    if not perplexities:
        job.note("kenlm is not installed, so the perplexity of lm.arpa was not measured.")
    return LanguageModelResult(names, job.settings.lm.order, search, *perplexities)


def _sentences(ports: Ports) -> dict[str, tuple[str, ...]]:
    return {name: ported.sentences for name, ported in ports.items()}
