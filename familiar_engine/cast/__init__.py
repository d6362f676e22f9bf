"""The familiar's sheet and its cast: files, owners, bindings, and what tools changed."""
