"""Calls: listening to each speaker, taking turns, and speaking. It knows no platform."""
