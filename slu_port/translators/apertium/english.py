"""What the English pairs, which learned from prose, misread in things said to an assistant."""

import regex

from slu_port.translators.apertium.repairs import BOUND_BLANKS

# To an analyser, the I of "I am" is a Roman numeral. "Which one am I" holds no time either.
_NUMBER_AND_HALF_OF_DAY = regex.compile(
    rf"(\^(?![ivxlcdm]+/|one/[^$]*\$ \^am/[^$]*\$ \^i/)[^$]*?<num>[^$]*\${BOUND_BLANKS} "
    rf"{BOUND_BLANKS})\^([ap]m)/[^$]*\$",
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
    rf"(?=\$ {BOUND_BLANKS}\^(?:an?|the|my|our|some|all|me|us|it|him)/)",
    regex.IGNORECASE,
)
_PARDON = {"s": "^sorry/pardon<n><sg>$", "S": "^Sorry/Pardon<n><sg>$"}


def as_spoken(analysis: bytes) -> bytes:
    """The analysis without the readings that give `10 soy`, `complacer`, `Triste,` and `libro un`.

    Those are for `10 am`, `please`, `Sorry,` and `book a`.
    """
    units = analysis.decode(errors="replace")
    units = _NUMBER_AND_HALF_OF_DAY.sub(r"\1^\2/*\2$", units, concurrent=False)
    units = _PLEASE.sub(r"^\1/\2$", units, concurrent=False)
    units = _SORRY.sub(lambda sorry: _PARDON[sorry[1]], units, concurrent=False)
    return _COMMAND.sub(r"\1\2", units, concurrent=False).encode()
