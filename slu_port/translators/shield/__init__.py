"""What must cross a translator unchanged: shield it, translate, restore it, and verify."""

from slu_port.translators.shield.candidates import TranslatedName, find_translated_names
from slu_port.translators.shield.rules import Shield, read_glossary
from slu_port.translators.shield.translator import Shielded, add_shield, remove_shield

__all__ = [
    "Shield",
    "Shielded",
    "TranslatedName",
    "add_shield",
    "find_translated_names",
    "read_glossary",
    "remove_shield",
]
