"""Corpus files, read and written."""
