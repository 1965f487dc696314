"""Whole assistants: each platform's project, read in one language and written in another."""
