"""Rasa's NLU training data in YAML: a file, a folder of them, or a whole project."""

from slu_port.formats.corpora.rasa.reader import read
from slu_port.formats.corpora.rasa.writer import fit, write

__all__ = ["fit", "read", "write"]
