"""The real `familiar` command, with discord.py aimed at the stand-in named by STAND_IN_DISCORD."""

import os
import sys

from familiar_tui.cli import main
from tests.standins.discord import point_discord_py_at
from tests.standins.loopback import refuse_other_hosts

sys.addaudithook(refuse_other_hosts)
with point_discord_py_at(os.environ["STAND_IN_DISCORD"]):
    main(prog_name="familiar")
