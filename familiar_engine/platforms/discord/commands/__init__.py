"""Slash commands. Each answers its caller alone, and defers first: Discord allows 3 seconds."""
