"""What a month of running would bring. `python -m tests.endurance` tries all of it."""
