"""The values and protocols that every other part shares."""
