"""Ids, which serve as the names of folders and files on any system."""

import re
import unicodedata

from familiar_engine.domain.errors import FamiliarError

DEFAULT_PROFILE = "_default"
WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)
_LONGEST_ID_BYTES = 200


def id_for(name: str) -> str:
    letters = "".join(each if _is_letter(each) else " " for each in folded(name[:256]))
    return "-".join(letters.split())[:64].encode()[:_LONGEST_ID_BYTES].decode(errors="ignore")


def _is_letter(character: str) -> bool:
    """With the vowel signs and accents that some scripts write apart, but not emoji's."""
    is_mark = unicodedata.category(character) in ("Mn", "Mc") and character < "\ufe00"
    return is_mark or character.isalnum()


def is_id(text: str) -> bool:
    is_spelt = all(_is_letter(each) or each in "_ -" for each in text)
    fits = len(text) <= 64 and len(text.encode(errors="replace")) <= _LONGEST_ID_BYTES
    return is_spelt and fits and text[:1].isalnum() and not text.endswith(" ")


def folded(text: str) -> str:
    """macOS stores é as two characters, and keyboards type it as one."""
    return unicodedata.normalize("NFC", text.casefold())


def name_from(familiar_id: str) -> str:
    return re.sub(r"[-_]", " ", familiar_id).title()


def check_id(familiar_id: str) -> None:
    if familiar_id.casefold() == DEFAULT_PROFILE:
        raise FamiliarError("_default holds the fallback settings; it is not a familiar.")
    if not is_id(familiar_id):
        raise FamiliarError(
            f"{familiar_id[:80]!r} cannot be a familiar's id. "
            "Use up to 64 letters, digits and hyphens, as in my-cat."
        )
