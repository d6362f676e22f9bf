"""The Cast pane."""
