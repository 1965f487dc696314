"""The search for the best subset of translators."""
