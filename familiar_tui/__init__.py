"""The control panel and the command line."""
