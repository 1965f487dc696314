"""Example-based translation with fine keyword clustering."""
