"""From the words of a span to what they mean."""
