"""What a forked process runs. Importing this does the slow part of a start, once for them all."""

import asyncio
import os
import signal
import sys
from itertools import count

import familiar_tui.cli.work.restore
import familiar_tui.cli.work.transfer  # noqa: F401
from familiar_engine.providers import litellm_loader
from familiar_tui.cli import main
from tests.standins.discord import point_discord_py_at
from tests.standins.loopback import refuse_other_hosts

asyncio.run(litellm_loader.load_litellm())


def run(discord_url, output, commands, forever):
    """Runs `familiar` with each list of arguments. {n} in one counts the rounds."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    sys.addaudithook(refuse_other_hosts)
    descriptor = os.open(output, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for standard in (1, 2):
        os.dup2(descriptor, standard)
    with point_discord_py_at(discord_url):
        for n in count() if forever else [0]:
            for arguments in commands:
                try:
                    main([each.replace("{n}", str(n)) for each in arguments], "familiar")
                except SystemExit as end:
                    if end.code:
                        raise
