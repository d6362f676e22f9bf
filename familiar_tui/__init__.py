"""The control panel and the command line."""

import os

# Textual waits this many milliseconds to tell esc from the start of another key: 100 by default.
os.environ.setdefault("ESCDELAY", "35")
