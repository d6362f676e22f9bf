"""The Rhythm pane."""
