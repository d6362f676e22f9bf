"""This machine's sound: a sound card, or files in its place."""
