"""The Channels pane."""
