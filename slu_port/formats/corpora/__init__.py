"""Annotated corpora: a module for each format."""
