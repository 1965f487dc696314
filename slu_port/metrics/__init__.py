"""Scores, their intervals and their significance."""
