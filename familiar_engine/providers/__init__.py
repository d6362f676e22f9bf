"""The models that a familiar calls."""
