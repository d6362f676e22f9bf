"""What is shipped: the wheel, and the manual."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests import reference

CHECKOUT = Path(__file__).parents[1]


def test_the_manual_lists_todays_settings():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page_as_it_should_be()


def test_the_wheel_works_away_from_the_checkout(tmp_path):
    if not (uv := os.environ.get("UV") or shutil.which("uv")):
        pytest.skip("Building the wheel needs uv.")
    subprocess.run(
        [uv, "build", "-q", "--wheel", "--no-config", "-o", tmp_path], cwd=CHECKOUT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
        names = wheel.namelist()

    def python(*arguments):
        environment = os.environ | {"FAMILIAR_DATA": str(tmp_path / "mine")}
        return subprocess.check_output(
            [sys.executable, *arguments], cwd=site, env=environment, text=True
        )

    where = python("-c", "from familiar_engine.config.folders import BUNDLED; print(BUNDLED)")
    assert Path(where.strip()).is_relative_to(site.resolve())
    assert python("-m", "familiar_tui", "config", "get", "aliases") == "Wispy\n"
    assert python("-m", "familiar_tui", "config", "get", "llm.main_prose.model") == "z-ai/glm-5.1\n"
    assert {
        "familiar_tui/app.tcss",
        "familiar_engine/bundled/familiars/_default/modes/full_rp.md",
    } <= set(names)
