"""Question-answering characters that rank recorded responses."""
