"""Cards in the panel: finding one, looking at it, importing it, and posting its greetings."""
