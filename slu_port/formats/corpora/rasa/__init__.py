"""Rasa's NLU training data: YAML, and for reading also Markdown and JSON."""

from slu_port.formats.corpora.rasa.reader import read
from slu_port.formats.corpora.rasa.writer import fit, write

__all__ = ["fit", "read", "write"]
