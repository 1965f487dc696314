"""Words that negate, in the languages for which we list them."""

_NEGATIONS = {
    "en": "no not nope nah never none nothing nobody nowhere neither nor without cannot non "
    "hardly barely except",
    "es": "no nunca jamás nada nadie ni sin ningún ninguno ninguna tampoco",
    "fr": "non ne n' pas jamais rien ni sans aucun aucune",
    "de": "nein nicht nichts nie niemals niemand weder ohne kein",
    "it": "no non mai niente nulla nessuno né senza",
    "pt": "não nunca nada ninguém nem sem nenhum",
}
NEGATIONS = {language: frozenset(words.split()) for language, words in _NEGATIONS.items()}
"""Normalised, and in their dictionary form."""


def negates(word: str, language: str) -> bool:
    """Whether a normalised word is listed, or is one of English's contractions with `not`."""
    return word in NEGATIONS.get(language, ()) or word.endswith("n't")
