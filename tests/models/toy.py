"""A few hotel turns, enough for any model to fit."""

from msgspec.structs import replace

from slu_port.formats.markup import parse_markup

CITIES = ["lugo", "soria", "málaga", "san sebastián", "teruel", "cádiz"]


def row(markup, intent=None, id=None):
    return replace(parse_markup(markup), intent=intent, id=id)


def concepts(utterance):
    return [(utterance.surface(span), span.label) for span in utterance.spans]


ROWS = [
    *(row(f"quiero un hotel en [{city}](city)", "book") for city in CITIES),
    *(
        row(f"reserva [{n} noches](nights) en [lugo](city)", "book")
        for n in ("dos", "tres", "seis")
    ),
    *(row(f"cuánto cuestan [{n} noches](nights)", "price") for n in ("dos", "cuatro", "cinco")),
    *(row(text, "bye") for text in ("adiós", "muchas gracias", "gracias y hasta luego")),
]
