"""Deepgram's hearing, of calls and of voice notes."""
