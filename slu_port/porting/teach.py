"""The second stage: a model of the source alone reads the translations, mends and weighs them."""

import logging
from collections.abc import Sequence

from slu_port.core.versions import Versions
from slu_port.models.neural.mending import mended
from slu_port.models.training import Trained, train_model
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
    from slu_port.models.neural.sampling import worth_reading

    teacher = _teacher(job, ported)
    if job.translators:
        logger.info("Checking the translations against it")
    readings = _readings(job, teacher, worth_reading(by_spelling))
    parses = {text: reading.parse for (_, text), reading in readings.items()}
    utterances = mended(weighed(ported.utterances, readings), parses)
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


def _readings(job: Job, teacher: Trained, utterances: Sequence[Versions]) -> Readings:
    from slu_port.models.neural.encoder import open_encoder

    encoder = open_encoder(job.settings.model.neural.encoder)
    readings: dict[tuple[str, str], Reading] = {}
    pairs = list(
        dict.fromkeys(
            (each.source.text, row.text) for each in utterances for row in each.rows if each.source
        )
    )
    for start in range(0, len(pairs), _ROWS_AT_ONCE):
        batch = pairs[start : start + _ROWS_AT_ONCE]
        sources, texts = zip(*batch, strict=True)
        cosines = (encoder.sentences(sources) * encoder.sentences(texts)).sum(1).tolist()
        readings |= dict(zip(batch, map(Reading, cosines, teacher.model.parse(texts)), strict=True))
    return readings
