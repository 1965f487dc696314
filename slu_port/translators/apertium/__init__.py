"""Apertium's rule-based translators, run from the system's own packages."""
