"""A whole port: its recipe, its stages and its results."""
