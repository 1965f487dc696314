"""Port an intent and concept model to a language that has no annotated data."""
