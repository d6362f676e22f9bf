"""Finds what bears on a question, with no model call."""
