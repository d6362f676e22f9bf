"""A familiar's plain files: where they lie, what they may say, and how they are edited."""
