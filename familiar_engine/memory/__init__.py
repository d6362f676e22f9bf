"""What a familiar knows, beginning with who it is."""
