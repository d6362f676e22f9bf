"""Familiar and Pipecat side by side, timed at the audio."""
