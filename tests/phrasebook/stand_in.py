"""A tiny restaurant phrasebook, and a stand-in parser that knows its words."""

import re

from slu_port.phrasebook.parsing import NO_HEAD, Word

PAIRS = [
    ("I want a coffee.", "Quiero un café."),
    ("I want a coffee, please.", "Quiero un café."),
    ("I want a beer.", "Quiero una cerveza."),
    ("I want a soup.", "Quiero una sopa."),
    ("I want a cold beer.", "Quiero una cerveza fría."),
    ("I want a cold coffee.", "Quiero un café frío."),
    ("I want two coffees.", "Quiero dos cafés."),
    ("I want three beers.", "Quiero tres cervezas."),
    ("I want two soups.", "Quiero dos sopas."),
    ("I want the coffee.", "Quiero el café."),
    ("I want the beer.", "Quiero la cerveza."),
    ("I want the lemonade.", "Quiero la limonada."),
    ("I want the wine.", "Quiero el vino."),
    ("I like wine.", "Me gusta el vino."),
    ("I like the coffee.", "Me gusta el café."),
    ("I do not like the beer.", "No me gusta la cerveza."),
    ("Check the petrol.", "Revise la gasolina."),
    ("Call Anna.", "Llame a Anna."),
    ("I pay 3.50 euros.", "Pago 3,50 euros."),
    ("Can I pay?", "¿Puedo pagar?"),
    ("Could I pay?", "¿Puedo pagar?"),
    ("Can I call?", "¿Puedo llamar?"),
    ("Okay, thanks.", "Vale, gracias."),
    ("No, coffee.", "No, café."),
]
THESAURUS = {
    **dict.fromkeys(("beer", "wine", "lemonade", "petrol", "cider", "tea"), ("liquid",)),
    "coffee": ("colour", "liquid"),
    "soup": ("food",),
}
GLOSSARY = {"cider": "sidra", "petrol": "gasolina"}

_TAGS = {
    "PRON": "i",
    "VERB": "want like check call pay",
    "AUX": "do can could must",
    "DET": "a the no",
    "PART": "not",
    "ADP": "without",
    "ADJ": "cold purple third",
    "INTJ": "please okay thanks uh",
    "NUM": "one two three twenty five",
}
_TAG_OF = {word: tag for tag, words in _TAGS.items() for word in words.split()}
_FEATURES = {"a": "Definite=Ind", "the": "Definite=Def"}


def parse(texts):
    """Articles, adjectives and numbers depend on the next noun, and all else on the verb."""
    return [_parse(re.findall(r"\d+(?:[.,]\d+)*|\w+|\S", text)) for text in texts]


def conllu(texts):
    blocks = []
    for text, words in zip(texts, parse(texts), strict=True):
        rows = (
            f"{n}\t{w.form}\t{w.lemma}\t{w.pos}\t_\t{w.features or '_'}\t{w.head + 1}\tdep\t_\t_\n"
            for n, w in enumerate(words, 1)
        )
        blocks.append(f"# text = {text}\n{''.join(rows)}\n")
    return "".join(blocks)


def _tag(form):
    if not form[0].isalpha():
        return "NUM" if form[0].isdigit() else "PUNCT"
    return _TAG_OF.get(form.lower(), "PROPN" if form.istitle() else "NOUN")


def _parse(forms):
    tags = [_tag(form) for form in forms]
    verb = tags.index("VERB") if "VERB" in tags else NO_HEAD
    words = []
    for at, (form, tag) in enumerate(zip(forms, tags, strict=True)):
        head = NO_HEAD if at == verb else verb
        if tag in ("DET", "ADJ", "NUM") and "NOUN" in tags[at:]:
            head = tags.index("NOUN", at)
        lemma = form.lower().removesuffix("s") if tag == "NOUN" else form.lower()
        words.append(Word(form, lemma, tag, head, "dep", _FEATURES.get(lemma, "")))
    return words
