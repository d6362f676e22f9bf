"""The panel's tabs, one to a module."""
