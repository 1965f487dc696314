"""A few hotel turns, enough for any model to fit."""

from msgspec.structs import replace

from slu_port.core.corpus import Resources
from slu_port.core.rows import Origin, Row, make_given_rows
from slu_port.formats.markup import parse_markup
from slu_port.models.examples import TrainingData
from slu_port.models.learner import make_learner
from slu_port.models.training import train_model

NO_LISTS = Resources()
CITIES = ["lugo", "soria", "málaga", "san sebastián", "teruel", "cádiz"]


def row(markup, intent=None, id=None):
    return replace(parse_markup(markup), intent=intent, id=id)


def concepts(utterance):
    return [(utterance.surface(span), span.label) for span in utterance.spans]


def trained(rows, learner=None, language="es", resources=NO_LISTS, extra=(), **options):
    """A model of plain rows; by default a CRF."""
    data = TrainingData(make_given_rows(rows, language), language, resources, extra)
    return train_model(data, learner or make_learner("crf"), **options).model


def translated(parts):
    """Each row as an utterance that only its translator brought across."""
    return [Row(each, "es", Origin.MACHINE, translator=n) for n in parts for each in parts[n]]


ROWS = [
    *(row(f"quiero un hotel en [{city}](city)", "book") for city in CITIES),
    *(
        row(f"reserva [{n} noches](nights) en [lugo](city)", "book")
        for n in ("dos", "tres", "seis")
    ),
    *(row(f"cuánto cuestan [{n} noches](nights)", "price") for n in ("dos", "cuatro", "cinco")),
    *(row(text, "bye") for text in ("adiós", "muchas gracias", "gracias y hasta luego")),
]
