"""Repairs for Apertium's English analysers, which misread things that are said to an assistant."""

import regex

from slu_port.translators.apertium.programs import BLANKS

# One pair has no translation of "what's", and another takes it for a genitive.
_SHORT_IS = regex.compile(r"\b(what|where|when|how)'s\b", regex.IGNORECASE)
_NO_AT_AN_END = regex.compile(r"(?<=\b[Nn]o)\.(?!\S| *\d)")  # it would be short for "number"
# To an analyser, the I of "I am" is a Roman numeral. "Which one am I" holds no time either.
_NUMBER_AND_HALF_OF_DAY = regex.compile(
    rf"(\^(?![ivxlcdm]+/|one/[^$]*\$ \^am/[^$]*\$ \^i/)[^$]*?<num>[^$]*\${BLANKS} "
    rf"{BLANKS})\^([ap]m)/[^$]*\$",
    regex.IGNORECASE,
)
_PLEASE = regex.compile(r"(?<!\^to/[^$]*\$ )\^(please)/(?:[^$]*/)?(please<adv>)[^$]*\$", regex.I)
_SORRY = regex.compile(
    r"(?<=(?:\A|<(?:sent|cm)>\$) *)\^(s)orry/[^$]*<adj>[^$]*\$(?= *\^[,.!]/)", regex.IGNORECASE
)
# A first word that may be a noun or a verb, before an article, a possessive or an object pronoun.
# A pair that knows the imperative is left to choose it.
_COMMAND = regex.compile(
    rf"\A((?:\^please/[^$]*\$(?:\^,/[^$]*\$)? )?\^(?!(?:excuse|do|have|will|can)/)[^/$]+)"
    rf"(?=[^$]*<n>)(?![^$]*<imp>)(?=[^$]*<vblex><pres>)"
    rf"(?:/[^/$]*)*?(/[^/$]*<vblex><inf>[^/$]*)[^$]*"
    rf"(?=\$ {BLANKS}\^(?:an?|the|my|our|some|all|me|us|it|him)/)",
    regex.IGNORECASE,
)
_PARDON = {"s": "^sorry/pardon<n><sg>$", "S": "^Sorry/Pardon<n><sg>$"}


def respell_english(text: str) -> str:
    """Write out `what's`, and put a space in `no.`."""
    text = _NO_AT_AN_END.sub(" .", text, concurrent=False)
    return _SHORT_IS.sub(r"\1 is", text, concurrent=False)


def choose_spoken_english(units: str) -> str:
    """An analysis of English without the readings that are wrong in things said to an assistant.

    Otherwise `10 am`, `please`, `Sorry,` and `book a` give `10 soy`, `complacer`, `Triste,` and
    `libro un`.
    """
    units = _NUMBER_AND_HALF_OF_DAY.sub(r"\1^\2/*\2$", units, concurrent=False)
    units = _PLEASE.sub(r"^\1/\2$", units, concurrent=False)
    units = _SORRY.sub(lambda sorry: _PARDON[sorry[1]], units, concurrent=False)
    return _COMMAND.sub(r"\1\2", units, concurrent=False)
