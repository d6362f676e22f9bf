"""The `familiar` command. Each subcommand imports what it needs, so that none waits for another."""

from familiar_tui.cli import chat, config, doctor, forget, memory, new, recall, run, transfer, voice
from familiar_tui.cli.backup import backup, restore
from familiar_tui.cli.facts import facts
from familiar_tui.cli.root import main

for command in (
    run.run,
    new.new,
    chat.chat,
    voice.voice,
    config.config,
    transfer.import_,
    transfer.export,
    backup,
    restore,
    recall.recall,
    memory.memory,
    forget.forget,
    facts,
    doctor.doctor,
):
    main.add_command(command)

__all__ = ["main"]
