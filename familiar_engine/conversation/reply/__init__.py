"""One reply, from its prompt to its place in the history."""
