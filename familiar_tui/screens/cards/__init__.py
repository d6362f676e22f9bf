"""Cards in the panel: finding one, looking at it, and importing it."""
