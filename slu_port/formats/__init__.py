"""Corpora and tables in files: reading them as people save them, and writing them."""
