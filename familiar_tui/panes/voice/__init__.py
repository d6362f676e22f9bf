"""The Voice pane."""
