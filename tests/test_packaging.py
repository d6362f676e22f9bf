"""What is shipped: the wheel, and the manual."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests import reference
from tests.standins.openai import KEY

CHECKOUT = Path(__file__).parents[1]


def test_the_manual_lists_todays_settings():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page_as_it_should_be()


def test_whatever_is_imported_is_declared():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
    declared = {canonicalize_name(Requirement(each).name) for each in project["dependencies"]}
    source = "\n".join(path.read_text("utf-8") for path in CHECKOUT.glob("familiar_*/**/*.py"))
    imports = re.findall(r"^ *(?:from (\w+)[\w.]* import |import (\w+))", source, re.MULTILINE)
    names = {"".join(each) for each in imports} - sys.stdlib_module_names
    providers = metadata.packages_distributions()

    assert {
        name
        for name in names
        if declared.isdisjoint(map(canonicalize_name, providers.get(name, ())))
    } == {"familiar_engine", "familiar_tui"}


async def test_the_wheel_holds_a_conversation_away_from_the_checkout(tmp_path, llm):
    if not (uv := os.environ.get("UV") or shutil.which("uv")):
        pytest.skip("Building the wheel needs uv.")
    subprocess.run(
        [uv, "build", "-q", "--wheel", "--no-config", "-o", tmp_path], cwd=CHECKOUT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
        names = wheel.namelist()

    (data := tmp_path / "mine").mkdir()
    (data / ".env").write_text(
        f"OPENROUTER_API_KEY={KEY}\nOPENROUTER_API_BASE={llm.openrouter_base}"
    )

    def python(*arguments, typed=""):
        environment = os.environ | {"FAMILIAR_DATA": str(data)}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        return subprocess.check_output(
            [sys.executable, *arguments], cwd=site, env=environment, text=True, input=typed
        )

    where = python("-c", "from familiar_engine.config.folders import BUNDLED; print(BUNDLED)")
    assert Path(where.strip()).is_relative_to(site.resolve())
    python("-m", "familiar_tui", "config", "set", "memory.embedding_model", "")
    reply = await asyncio.to_thread(python, "-m", "familiar_tui", "chat", typed="Wispy?")
    assert (reply, llm.requests[0].body["model"]) == ("The lamp is lit.\n", "z-ai/glm-5.1")
    assert "will-o'-the-wisp" in llm.requests[0].text
    assert {
        "familiar_tui/app.tcss",
        "familiar_engine/bundled/familiars/_default/modes/full_rp.md",
    } <= set(names)
