"""Intent and concept models."""
