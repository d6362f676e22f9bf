"""What runs in the child processes. Nothing outside this package imports it."""
