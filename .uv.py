"""Runs uv with the given arguments. If there is no uv, it is first installed into .uv/ here."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

own = Path(__file__).resolve().parent / ".uv"
programs = own / ("Scripts" if os.name == "nt" else "bin")
if not (shutil.which("uv") or shutil.which("uv", path=programs)):
    print(f"Installing uv into {own}", file=sys.stderr)
    # An environment of its own, because many systems forbid pip to touch theirs.
    venv.create(own, with_pip=True)
    if subprocess.call([programs / "python", "-m", "pip", "install", "-q", "uv"]):
        sys.exit("uv could not be installed. Check the network, and run this again.")
command = [shutil.which("uv") or shutil.which("uv", path=programs), *sys.argv[1:]]
if os.name == "nt":
    sys.exit(subprocess.call(command))
os.execv(command[0], command)
