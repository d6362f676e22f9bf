"""The cast's part in a conversation, and the operations on entities."""
