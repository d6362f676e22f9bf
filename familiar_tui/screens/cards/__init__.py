"""Importing a card from the picker: finding it, looking at it, and seeing what it changes."""
