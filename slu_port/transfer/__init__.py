"""Carrying labels across languages."""
