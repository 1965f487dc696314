"""Translators on a server. Text is sent only to one that the user named."""
