"""`{{macros}}`."""

from familiar_engine.facts.situation import Situation


def expand_macros(text: str, situation: Situation) -> str:
    """For text that is no sheet, such as a card's field. An unknown macro stays as written."""
    if "{{" not in text:
        return text
    raise NotImplementedError
