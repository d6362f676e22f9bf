"""From what Discord sends to a message, with its edits, quotes and attachments."""
