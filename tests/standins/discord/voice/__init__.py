"""Discord's voice server: a TLS gateway, UDP, and an MLS group with the people in the call."""
