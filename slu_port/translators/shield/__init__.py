"""What must cross a translator unchanged: shield it, translate, restore it, and verify."""

from slu_port.translators.shield.candidates import TranslatedName, translated_names
from slu_port.translators.shield.rules import Shield, read_glossary
from slu_port.translators.shield.translator import Shielded, shielded, unshielded

__all__ = [
    "Shield",
    "Shielded",
    "TranslatedName",
    "read_glossary",
    "shielded",
    "translated_names",
    "unshielded",
]
