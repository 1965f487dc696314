"""Placing each span on a plain translation: the evidence, its weighing, and the choice."""
