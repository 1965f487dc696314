"""What a capital letter says about a word in each language, and which names have translations.

A capital inside a sentence is evidence of a name only in the languages that are listed here.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import msgspec
import regex

from slu_port.core.utterance import Utterance
from slu_port.lang.tokens import fold

WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_INSIDE_A_SENTENCE = regex.compile(r"(?<=[\p{L}\p{M}\p{N},] {1,9}|\p{L}['’])")

# In these, a capital inside a sentence marks a name, in a form that another language can copy.
_MARK_NAMES = "af an ast bg br ca da en eo es fr gl id it mk ms nb nl nn no oc pt ro sc sv tr vi"
# These give a name case endings, so `Warszawie` in running text is nothing to copy, and no list
# of places holds it. A capital only tells which labels are for names.
_DECLINE_NAMES = "be bs cs el et eu fi hr hu is lt lv pl ru sk sl sr uk"
# These give every noun a capital, so only several such words in a row are like a name.
CAPITALISE_NOUNS = ("de", "gsw", "lb", "nds")

CAPITALS_MARK_NAMES = frozenset(_MARK_NAMES.split())
"""The languages in whose running text a capitalised word is a name, unless it `has_translation`."""
LEAST_NAME_WORDS = {
    **dict.fromkeys([*_MARK_NAMES.split(), *_DECLINE_NAMES.split()], 1),
    **dict.fromkeys(CAPITALISE_NOUNS, 2),
}
"""How many capitalised words a labelled value needs, to look like a name."""
CAPITAL_PRONOUNS = {"en": ("I",)}
"""Words of one letter that always have their capital."""

# Pronouns that take a capital out of respect. Beside other capitals they are part of a name.
_POLITE_PRONOUNS = {
    "af": "u",
    "bg": "вие вас вам ви ваш ваша ваше ваши вашия вашият вашата вашето вашите",
    "ca": "vostè vostès vós",
    "cs": "vy vás vám vámi",
    "de": "sie ihnen ihr ihre",
    "es": "usted ustedes ud uds vd vds",
    "fr": "vous votre vos",
    "gl": "vostede vostedes",
    **dict.fromkeys(("id", "ms"), "anda"),
    "it": "lei la le suo sua suoi sue loro voi vi vostro vostra vostri vostre",
    "mk": "вие вас вам ве ви ваш ваша ваше ваши вашиот вашата вашето вашите",
    "nl": "uw uzelf",
    **dict.fromkeys(("da", "nb", "nn", "no"), "de dem deres dykk dykkar"),
    "pt": "você vocês vossa",
    "ro": "dumneavoastră dvs",
    "ru": "вы вас вам вами ваш ваша ваше ваши вашего вашей вашему вашем вашу вашим ваших вашими",
    "sv": "du dig din ditt dina ni er ert era",
    "tr": "siz size sizi sizin sizden sizde",
    "uk": "ви вас вам вами ваш ваша ваше ваші вашого вашої вашу ваших",
    "vi": "anh chị ông bà bạn quý khách",
}
# Titles, which are translated even beside a name.
_TITLES = {
    "af": "meneer mevrou",
    "ca": "senyor senyora sr sra",
    "cs": "pan paní",
    "da": "hr fru",
    "de": "herr frau",
    "en": "mr mrs ms miss dr doctor sir madam",
    **dict.fromkeys(("es", "gl"), "señor señora sr sra"),
    "fr": "monsieur madame mme",
    "id": "bapak pak ibu bu saudara kak",
    "it": "signor signora signore signorina dottor dottore dottoressa",
    "ms": "encik puan tuan cik",
    "nl": "meneer mevrouw",
    "pl": "pan pana panu panem panie pani panią państwo państwa państwu",
    "pt": "senhor senhora sr sra",
    "ro": "domnul domnule doamna",
    "tr": "sayın bey hanım bay bayan",
    "uk": "пан пані",
}
# A polite pronoun may be joined to its verb, as in `ringraziarLa`, which looks like `iPhone`.
_POLITE_ENDINGS = {"it": regex.compile(r"\p{L}\p{Ll}+(?:L[aei]|Loro|Vi|Gliel\p{Ll}|Gliene)")}
# What else has a capital and a translation, and is in neither GeoNames nor the CLDR.
_OTHER_WORDS = {
    "en": """
        am pm id pc faq asap atm usa uk eu un nyc mom mum mommy dad daddy mother father grandma
        grandpa aunt uncle god internet earth north south east west christmas xmas easter halloween
        thanksgiving eve day new year valentine celsius fahrenheit america england scotland wales
        britain holland korea bavaria tuscany sicily andalusia catalonia alps atlantic pacific
        mediterranean seville venice cologne british scottish swiss
    """,
    "fr": "ue noël pâques toussaint ascension pentecôte dieu angleterre alpes",
    "es": "ue ee uu navidad pascua nochevieja nochebuena dios inglaterra",
    "it": "ue natale pasqua capodanno ferragosto dio inghilterra",
    "pt": "ue eua natal páscoa deus inglaterra",
}
_INTERNATIONAL_WORDS = "ok tv"
_ENGLISH_PEOPLES = regex.compile(r"(\w{3,}?)i?(?:an|ese|ish|i)s?")


def is_inside_a_sentence(text: str, position: int) -> bool:
    """Whether a word here has no other reason for a capital than being a name."""
    return _INSIDE_A_SENTENCE.match(text, position) is not None


def is_capitalised(value: str, language: str) -> bool:
    """Whether a labelled value has the capitals of a name, in a language where they tell."""
    words = [word for word in WORD.findall(value) if len(word) > 3] or WORD.findall(value)
    least = LEAST_NAME_WORDS.get(language)
    return least is not None and len(words) >= least and all(word[0].isupper() for word in words)


def find_name_labels(rows: Iterable[Utterance], language: str) -> frozenset[str]:
    """Find the labels for people, places and the like: half of their wordings are capitalised."""
    telling = defaultdict[str, set[str]](set)
    for row in rows:
        for span in row.spans:
            value = row.surface(span).strip()
            if is_inside_a_sentence(row.text, span.start) or " " in value or value.islower():
                telling[span.label].add(value)
    return frozenset(
        label
        for label, values in telling.items()
        if 2 * sum(is_capitalised(value, language) for value in values) >= len(values)
    )


def has_translation(phrase: str, language: str) -> bool:
    """Whether this is a place, a day, a language, a title or the like, despite its capital."""
    key, known = _to_key(phrase), _list_translated_names(language)
    if key in known or language != "en":
        return key in known
    people = _ENGLISH_PEOPLES.fullmatch(key)
    stems = [people[1] + end for end in ("", "a", "o", "e", "y", "ia")] if people else []
    return (
        any(stem in _list_english_countries() for stem in stems) or key.removesuffix("s") in known
    )


def is_polite_pronoun(word: str, language: str) -> bool:
    """Whether this is a pronoun that takes a capital out of respect."""
    return word.lower() in _POLITE_PRONOUNS.get(language, "").split()


def is_polite_word(word: str, language: str) -> bool:
    """Whether this is a pronoun or a title that takes a capital out of respect."""
    return is_polite_pronoun(word, language) or word.lower() in _TITLES.get(language, "").split()


def has_polite_ending(word: str, language: str) -> bool:
    """Whether the capital in the middle of a word is that of a polite pronoun."""
    return language in _POLITE_ENDINGS and _POLITE_ENDINGS[language].fullmatch(word) is not None


def list_never_names(language: str) -> list[str]:
    """List the words, in lower case, that often have a capital and yet are nobody's name."""
    own = (table.get(language, "") for table in (_POLITE_PRONOUNS, _TITLES, _OTHER_WORDS))
    return " ".join([_INTERNATIONAL_WORDS, *own]).split()


@cache
def list_calendar_words(language: str) -> frozenset[str]:
    """List the folded names of the days and months, whole and abbreviated."""
    from babel import Locale, localedata

    if not localedata.exists(language):
        return frozenset()
    tables = (Locale(language).days, Locale(language).months)
    forms = (("format", "wide"), ("stand-alone", "wide"), ("format", "abbreviated"))
    names = (
        name for table in tables for use, width in forms for name in table[use][width].values()
    )
    return frozenset(fold(name).rstrip(".") for name in names)


@cache
def _list_english_countries() -> frozenset[str]:
    from babel import Locale

    return frozenset(["america", *map(fold, Locale("en").territories.values())])


@cache
def _list_translated_names(language: str) -> frozenset[str]:
    """List large cities as GeoNames spells them, and what the CLDR names in this language."""
    from babel import Locale, localedata

    names = msgspec.json.decode(files(__package__).joinpath("places.json").read_bytes())["names"]
    if localedata.exists(language):
        locale = Locale(language)
        names += locale.territories.values()
        names += [name for code, name in locale.languages.items() if len(code) == 2]
        names += locale.currencies.values()
        names += [zone.get("city", "") for zone in locale.time_zones.values()]
    names += [*list_calendar_words(language), *list_never_names(language)]
    return frozenset(filter(None, map(_to_key, names)))


def _to_key(phrase: str) -> str:
    return " ".join(WORD.findall(fold(phrase)))
