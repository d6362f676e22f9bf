"""Provokes failures at the panel, and then looks for secrets and for stray connections."""

import asyncio
import io
import json
import sys
import zipfile
from contextlib import contextmanager, redirect_stderr
from urllib.parse import urlsplit

from familiar_engine.transfer.backup import back_up
from familiar_engine.transfer.log_export import export_log
from familiar_tui.widgets.status import StatusBar
from tests.endurance.world import check_sound
from tests.waiting import until

_recordings = []


def _record(event, arguments):
    """Notes the port that each connection or datagram is from, and the address that it is to."""
    if _recordings and event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        if isinstance(arguments[1], tuple):
            _recordings[-1].add((arguments[0].getsockname()[1], arguments[1][:2]))
    elif _recordings and event == "socket.getaddrinfo":
        host = arguments[0].decode() if isinstance(arguments[0], bytes) else arguments[0]
        _recordings[-1].add((0, (host, arguments[1])))


sys.addaudithook(_record)


@contextmanager
def _addresses_contacted():
    _recordings.append(contacted := set())
    try:
        yield contacted
    finally:
        _recordings.pop()


async def under_audit(world, failures):
    home, screens = world.home, []
    careless = home.write(
        "memory/lore/careless.md", f"The key is {world.secrets[0]}. Wisp keeps it."
    )
    with _addresses_contacted() as traffic, redirect_stderr(io.StringIO()) as stderr:
        async with home.panel(size=(140, 24)) as operator:
            bar = operator.app.screen.query_one(StatusBar)
            for failure in failures:
                try:
                    await failure(world, operator)
                    screens.append(operator.screen)
                    await world.is_answered()
                    await until(lambda: not bar.troubles())
                except Exception as error:
                    error.add_note(f"When {failure.__name__}:\n{operator.screen}")
                    raise
            found_in = await _what_left_the_engine(world, operator.engine)
            careless.unlink()  # The panel shows the operator's own files as they are.
            await operator.engine.mind.library.load(read_only=False)
            for pane in operator.app.screen.panes:
                operator.app.screen.action_show(pane.id)
                await pane.repaint()
                await operator.pilot.pause()
                screens.append(operator.screen)
    await check_sound(home)
    found_in |= {"the panel": "".join(screens), "standard error": stderr.getvalue()}
    leaks = [
        (where, text[max(text.index(secret) - 80, 0) : text.index(secret)])
        for where, text in found_in.items()
        for secret in world.secrets
        if secret in text
    ]
    assert not leaks, f"A secret is in {leaks}"
    ports = _ports_of_stand_ins(world)
    contacted = {address for source, address in traffic if source not in ports}
    assert not (strays := contacted - {("127.0.0.1", port) for port in ports}), (
        f"It contacted {strays}"
    )
    assert len(set(world.answers())) == len(world.answers()), "A message was answered twice"
    return {"failures": len(failures), "secrets": len(world.secrets), "addresses": len(contacted)}


async def _what_left_the_engine(world, engine):
    folder, backup = world.home.folder, world.home.data.path / "backup.zip"
    secrets, now = engine.files.secrets, engine.clock.now()
    await asyncio.to_thread(back_up, folder, secrets, backup, now, lambda *_: None)
    with zipfile.ZipFile(backup) as archive:
        backed_up = b"".join(map(archive.read, archive.namelist()))
    await export_log(engine.mind.parts, export := io.BytesIO(), None, lambda *_: None)
    written = [path for path in folder.path.rglob("*") if path.is_file()]
    requests = [*world.llm.requests, *world.llm.side_requests]
    posted = [each for channel in world.discord.channels.values() for each in channel.sent]
    return {
        "prompts": json.dumps([request.body for request in requests]),
        "Discord": json.dumps([message.payload() for message in posted]),
        "the backup": backed_up.decode("latin-1"),
        "the export": export.getvalue().decode(),
        **{
            path.name: path.read_text("latin-1")
            for path in written
            if path.name != "careless.md" and not path.name.startswith(folder.history.name)
        },
    }


def _ports_of_stand_ins(world):
    voice = world.discord.voice
    services = (world.discord, world.llm, world.deepgram, world.cartesia)
    urls = [*(each.url for each in services), f"wss://{voice.endpoint}"]
    return {*(urlsplit(url).port for url in urls), voice._udp.get_extra_info("sockname")[1]}
