"""What the commands do. It is slow to import, so a command imports it only when it runs."""
