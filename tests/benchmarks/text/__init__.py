"""Every command, slash command and pane, timed from outside on a small and a large familiar."""
