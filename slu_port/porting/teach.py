"""The second stage: a model of the source alone reads the translations, mends and weighs them."""

import logging
from collections.abc import Sequence

from slu_port.core.versions import Versions
from slu_port.models.model import Model
from slu_port.models.neural.encoder import open_encoder
from slu_port.models.neural.mending import mended
from slu_port.models.neural.sampling import worth_reading
from slu_port.models.training import Trained, train_model
from slu_port.models.weights import Floats
from slu_port.porting.job import Job
from slu_port.porting.translate import PortedCorpus
from slu_port.transfer.trust import Reading, Readings, weighed

logger = logging.getLogger(__name__)

_ROWS_AT_ONCE = 2_000


def teach(job: Job, ported: PortedCorpus) -> PortedCorpus:
    """Without the encoder, trust rests on the translators' agreement and on words left over."""
    if job.recipe.preset == "paper":
        return ported
    by_spelling = weighed(ported.utterances, {})
    if not job.has_teacher:
        return ported._replace(utterances=by_spelling)

    teacher = _teacher(job, ported)
    if job.translators:
        logger.info("Checking the translations against it")
    readings = _readings(job, teacher.model, worth_reading(by_spelling))
    parses = {text: reading.parse for (_, text), reading in readings.items()}
    utterances = mended(
        weighed(ported.utterances, readings), parses, job.settings.transfer.verbatim
    )
    return ported._replace(utterances=utterances, teacher=teacher, read=frozenset(parses))


def _teacher(job: Job, ported: PortedCorpus) -> Trained:
    logger.info("Training neural on the source alone")
    return train_model(
        [Versions(each.source, ()) for each in ported.learned(job)],
        job.recipe.target,
        job.settings.for_model("neural"),
        resources=ported.resources(job, ()),
        dev=job.inputs.dev,
        keep=True,
    )


def _readings(job: Job, teacher: Model, utterances: Sequence[Versions]) -> Readings:
    encoder, cleaner = open_encoder(job.settings.model.neural.encoder), teacher.cleaner

    def meanings(texts: Sequence[str]) -> Floats:
        # In the form that the teacher reads, so that no text is encoded twice.
        cleaned = [cleaner.clean(text).text for text in texts]
        return encoder.sentences(cleaned, spelling=cleaner.spelling)

    readings: dict[tuple[str, str], Reading] = {}
    rows = ((each.source, row) for each in utterances for row in each.rows)
    pairs = list(dict.fromkeys((source.text, row.text) for source, row in rows if source))
    for start in range(0, len(pairs), _ROWS_AT_ONCE):
        batch = pairs[start : start + _ROWS_AT_ONCE]
        sources, texts = zip(*batch, strict=True)
        cosines = (meanings(sources) * meanings(texts)).sum(1).tolist()
        readings |= dict(zip(batch, map(Reading, cosines, teacher.parse(texts)), strict=True))
    return readings
