"""The sheets that we write and people fill in."""
