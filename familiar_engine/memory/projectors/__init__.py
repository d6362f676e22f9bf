"""Background jobs that turn what was said into what is known."""
