"""Everything a familiar does, with no user interface."""
