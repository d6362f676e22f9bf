"""The work of `familiar run`."""

import asyncio
import logging

from familiar_engine.config.folders import DataFolder, FamiliarFolder
from familiar_engine.config.secrets import discord_token_names
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.events import Event, Link, LinkChanged
from familiar_engine.logs import SafeFormatter
from familiar_engine.running import run_familiar
from familiar_tui.cli.work.downloads import prepare_model


async def serve(data: DataFolder, folder: FamiliarFolder) -> None:
    async with run_familiar(data, folder, "`familiar run`") as engine:
        if not engine.discord.token:
            names = " or ".join(reversed(discord_token_names(folder.id)))
            raise FamiliarError(f"There is no Discord token. Set {names} in {data.env_file}.")
        refusals: asyncio.Queue[str] = asyncio.Queue()

        def note_refusal(event: Event) -> None:
            if isinstance(event, LinkChanged) and event.link is Link.FAILED:
                refusals.put_nowait(event.trouble)

        engine.events.listen(note_refusal)
        await prepare_model(engine)
        to_stderr = logging.StreamHandler()
        to_stderr.setFormatter(SafeFormatter(engine.files.secrets))
        # A refusal is printed once, as the error that ends the command.
        to_stderr.addFilter(lambda _: engine.discord.status.link is not Link.FAILED)
        logging.getLogger().addHandler(to_stderr)
        # With nobody at a panel to mend it, a refusal is best told to the service manager.
        raise FamiliarError(await refusals.get())
