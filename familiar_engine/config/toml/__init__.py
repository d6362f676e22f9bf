"""TOML that people also edit by hand."""
