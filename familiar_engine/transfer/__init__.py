"""Brings history in from elsewhere, and writes it out."""
