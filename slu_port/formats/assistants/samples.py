"""Samples with placeholders, such as `my colour is {Color}`: filled to be learned, then emptied."""

import re
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence

import regex

from slu_port.core.languages import base_language
from slu_port.core.utterance import Segment, Span, Utterance
from slu_port.formats.assistants.project import Entries

# Alexa once had `{an example|Slot}`.
_SLOT = re.compile(r"\{(?:[^{}|]*\|)?\s*([^{}|]+?)\s*\}")
_FILLINGS = 3
# A sample may have letters, abbreviations' full stops, underscores, apostrophes and hyphens.
_ALLOWED = regex.compile(
    r"""\{[^{}]+\} | (?:\p{L}\.){2,} | \d+(?:[.,:]\d+)+
    | [\p{L}\p{M}\d_]+ (?:['-][\p{L}\p{M}\d_]+)* (?:'(?=\{))?""",
    regex.VERBOSE,
)

# Example values by a part of a built-in type's name. The first part that fits is taken.
_ANY_LANGUAGE = {
    "phone": "555 0134|555 0172|555 0199",
    "email": "ana@example.com|sam@example.org|kim@example.net",
    "fourdigit|postal|zip": "1984|2046|7310",
    "alphanumeric": "AB123|K7Q2|ZX90",
    "number|percent|^age$|cardinal": "2|5|12",
    "lastname": "Miller|Garcia|Novak",
    "name|person|actor|artist|author|musician|athlete": "Anna|David|Laura",
    "city|airport|location|address|street": "Boston|Madrid|Oslo",
    "state|region": "Texas|Ontario|Ohio",
    "country": "Portugal|Chile|Ghana",
    "time$": "9:30|11:15|16:45",
    "date$": "2025-03-14|2025-07-02|2025-11-21",
}
_IN_WORDS = {
    "en": "tomorrow|Friday|next week; noon|9:30|midnight; ten minutes|two hours|three days; "
    "Monday|Thursday|Sunday; March|June|October; red|green|blue; first|second|third; "
    "pizza|soup|rice; dog|cat|horse; yes|no; ten dollars|five euros",
    "es": "mañana|el viernes|la semana que viene; mediodía|9:30|medianoche; diez minutos|dos "
    "horas|tres días; lunes|jueves|domingo; marzo|junio|octubre; rojo|verde|azul; primero|segundo|"
    "tercero; pizza|sopa|arroz; perro|gato|caballo; sí|no; diez dólares|cinco euros",
    "fr": "demain|vendredi|la semaine prochaine; midi|9:30|minuit; dix minutes|deux heures|"
    "trois jours; lundi|jeudi|dimanche; mars|juin|octobre; rouge|vert|bleu; premier|deuxième|"
    "troisième; pizza|soupe|riz; chien|chat|cheval; oui|non; dix dollars|cinq euros",
    "de": "morgen|Freitag|nächste Woche; Mittag|9:30|Mitternacht; zehn Minuten|zwei Stunden|drei "
    "Tage; Montag|Donnerstag|Sonntag; März|Juni|Oktober; rot|grün|blau; erste|zweite|dritte; "
    "Pizza|Suppe|Reis; Hund|Katze|Pferd; ja|nein; zehn Dollar|fünf Euro",
    "it": "domani|venerdì|la prossima settimana; mezzogiorno|9:30|mezzanotte; dieci minuti|due ore|tre "
    "giorni; lunedì|giovedì|domenica; marzo|giugno|ottobre; rosso|verde|blu; primo|secondo|terzo; "
    "pizza|zuppa|riso; cane|gatto|cavallo; sì|no; dieci dollari|cinque euro",
    "pt": "amanhã|sexta-feira|a próxima semana; meio-dia|9:30|meia-noite; dez minutos|duas horas|"
    "três dias; segunda-feira|quinta-feira|domingo; março|junho|outubro; vermelho|verde|azul; "
    "primeiro|segundo|terceiro; pizza|sopa|arroz; cão|gato|cavalo; sim|não; dez reais|cinco euros",
}
_KINDS_IN_WORDS = (
    *("date(time|period)?$", "time$", "duration", "dayofweek", "month", "colou?r", "ordinal"),
    *("food|dessert", "animal", "confirmation", "currency"),
)


def slot_values(slot: str, type_name: str, entries: Entries | None, language: str) -> list[str]:
    """Words that may fill a slot: from its list, or examples of its built-in type.

    For free text, and for a type of which nothing is known, the slot's own name stands in.
    """
    if listed := [way.strip() for ways in (entries or {}).values() for way in ways if way.strip()]:
        return listed
    in_words = _IN_WORDS.get(base_language(language), "").split("; ")
    kinds = [*filter(all, zip(_KINDS_IN_WORDS, in_words, strict=False)), *_ANY_LANGUAGE.items()]
    name = re.sub(r"[^a-z]", "", type_name.lower().rpartition(".")[2])
    own_name = re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]+", " ", slot).lower().strip() or slot
    return next((values for kind, values in kinds if re.search(kind, name)), own_name).split("|")


def filled(sample: str, intent: str, values: Mapping[str, Sequence[str]]) -> Iterator[Utterance]:
    """The sample with a few choices of values, which depend on no other sample."""
    pieces = _SLOT.split(" ".join(sample.split()))
    first = zlib.crc32(sample.encode())
    count = min(_FILLINGS, max((len(values.get(slot, [0])) for slot in pieces[1::2]), default=1))
    for turn in range(count if any(pieces) else 0):
        segments = [Segment(pieces[0], None)]
        for number, (slot, after) in enumerate(zip(pieces[1::2], pieces[2::2], strict=True)):
            choices = values.get(slot) or [slot]
            step = max(1, len(choices) // count)
            words = choices[(first + number + turn * step) % len(choices)]
            segments += [Segment(words, Span(0, 0, slot)), Segment(after, None)]
        yield Utterance(text="", intent=intent).with_segments(segments)


def as_sample(row: Utterance, slots: Collection[str]) -> str | None:
    """The row with placeholders again. None unless each is one of these slots, and only once."""
    labels = [span.label for span in row.spans]
    if len(set(labels)) < len(labels) or not set(labels).issubset(slots):
        return None
    segments = row.segments()
    marked = (f"{{{span.label}}}" if span else re.sub("[{}]", " ", text) for text, span in segments)
    return tidied("".join(marked)) or None


def tidied(sample: str) -> str:
    """Without the punctuation that a sample may not have, and with spaces around placeholders."""
    return " ".join(_ALLOWED.findall(sample.replace("’", "'")))
