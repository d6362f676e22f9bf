"""An operator's data folder, and the ways they run what is in it."""

import asyncio
import os
import sqlite3
import sys
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass

from familiar_engine.domain.events import Link
from familiar_engine.running import run_familiar
from familiar_tui.app import FamiliarApp
from tests.at_the_panel import Operator
from tests.waiting import until


@dataclass
class Outcome:
    code: int
    out: str
    err: str


class Home:
    def __init__(self, data, clock):
        self.data = data
        self.clock = clock
        self.folder = data.open("wisp")

    def write(self, name, text):
        """As an editor would: in place, and exactly these bytes."""
        path = self.folder.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def read(self, name):
        return (self.folder.path / name).read_bytes().decode()

    def add_secrets(self, **values):
        self.data.env_file.touch(mode=0o600)
        with self.data.env_file.open("a") as file:
            file.writelines(f"{name}={value}\n" for name, value in values.items())

    def subscribe(self, channel):
        with self.folder.subscriptions.open("a") as file:
            file.write(f'[[subscription]]\nchannel_id = {channel.id}\nkind = "text"\n')
            file.write(f"guild_id = {channel.server.id}\n")

    def rows(self, sql):
        with closing(sqlite3.connect(self.folder.history)) as db:
            return db.execute(sql).fetchall()

    def turns(self):
        return self.rows("SELECT text, state FROM turns ORDER BY id")

    @asynccontextmanager
    async def running(self):
        async with run_familiar(self.data, self.folder, "a test", clock=self.clock) as engine:
            await _settled(engine)
            yield engine

    @asynccontextmanager
    async def panel(self, familiar_id="wisp", size=(100, 30)):
        app = FamiliarApp(self.data, familiar_id, self.clock)
        async with app.run_test(size=size, notifications=True) as pilot:
            operator = Operator(pilot)
            if familiar_id:
                await operator.sees_panel()
                await _settled(app.engine)
            yield operator

    async def start(self, *arguments, module="familiar_tui"):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        environment = os.environ | {"FAMILIAR_DATA": str(self.data.path), "PYTHONUTF8": "1"}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # Compiling litellm takes seconds.
        return await asyncio.create_subprocess_exec(
            sys.executable, "-m", module, *map(str, arguments), env=environment, **pipes
        )

    async def shell(self, *arguments, typed="", module="familiar_tui"):
        process = await self.start(*arguments, module=module)
        out, err = await process.communicate(typed.encode())
        return Outcome(process.returncode, out.decode(), err.decode())


async def say(engine, text, name="Ingrid"):
    """Says it in the console, and waits for whatever comes of it."""
    await engine.console.say(name, text)
    await engine.inbox.wait_until_idle()


async def _settled(engine):
    if engine.discord.token:
        await until(lambda: engine.discord.status.link in (Link.CONNECTED, Link.FAILED))
