"""A container with no look of its own."""

from textual.containers import Vertical


class Stack(Vertical):
    """One of the class "pair" puts its two parts side by side in a wide terminal."""

    BLANK = True  # Or else Textual would draw it line by line, behind what covers it.
