"""Rewrites the table of settings in docs/configuration.md: `python -m tests.reference`."""

import json
import re
from pathlib import Path

from familiar_engine.config.folders import BUNDLED, FamiliarFolder
from familiar_engine.config.layers import read_settings
from familiar_engine.config.schema import settings_of
from familiar_engine.config.settings import Settings
from familiar_engine.domain.calls import Slot

PAGE = Path(__file__).parents[1] / "docs/configuration.md"
_TABLE = re.compile(r"(?<=<!-- settings -->\n).*(?=<!-- end -->)", re.DOTALL)


def page_as_it_should_be():
    defaults, _ = read_settings(FamiliarFolder(BUNDLED / "familiars/_default"))
    lines = ["| Key | Default | Takes | Meaning |", "|---|---|---|---|"]
    for key, setting in settings_of(Settings).items():
        if not any(f".{slot}." in key for slot in Slot if slot is not Slot.MAIN_PROSE):
            default = json.dumps(setting.value_in(defaults))
            lines.append(f"| `{key}` | `{default}` | {setting.accepts} | {setting.help} |")
    return _TABLE.sub(lambda _: "\n".join(lines) + "\n", PAGE.read_text(encoding="utf-8"))


if __name__ == "__main__":
    PAGE.write_text(page_as_it_should_be(), encoding="utf-8")
