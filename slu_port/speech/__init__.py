"""Understanding from audio and from a recognizer's n-best lists."""
