"""The `familiar` command. Each subcommand imports what it needs, so that none waits for another."""

from familiar_tui.cli import chat, config, doctor, new, run, voice
from familiar_tui.cli.root import main

for command in (run.run, new.new, chat.chat, voice.voice, config.config, doctor.doctor):
    main.add_command(command)

__all__ = ["main"]
