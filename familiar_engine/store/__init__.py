"""history.db: what was said, where, and what it cost."""
