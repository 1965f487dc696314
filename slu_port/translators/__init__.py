"""Machine translators behind one protocol and one cache."""
