"""Importing a Volute mind: its volute.json, config.json and routes.json."""
