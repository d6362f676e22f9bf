"""The set-up screen: a model to answer with, and a Discord bot to speak through."""
