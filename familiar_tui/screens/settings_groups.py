"""The settings in groups, and what each group is called."""

from familiar_engine.config.schema import Setting, settings_of
from familiar_engine.config.settings import Settings, Sidecar
from familiar_engine.domain.calls import Slot

# Each group's prefix, title and purpose, in the order of the menu.
HEADINGS = {
    "": ("General", "Other names, time zone, joining in"),
    "profile.": ("Profile", "Its name and picture on Discord"),
    "discord.": ("Discord", "Operators, other bots, flooding"),
    "typing_simulation.": ("Typing", "The pace at which a reply comes"),
    "tts.": ("Speaking", "Its voice, and how it greets a call"),
    "voice.": ("Hearing", "Recognition, turn taking, devices"),
    "sleep.": ("Sleep", "Its hours, and what wakes it"),
    "spend.": ("Spend", "The cap, and the prices of speech"),
    "memory.": ("Recall", "Search by meaning, the past week"),
    "memory_writer.": ("Memory writer", "How soon memories are written"),
    "providers.": ("History", "Turns it sees, background jobs"),
    "compaction.": ("Compaction", "When a long history is summarised"),
    "continuity.": ("Continuity", "What it keeps whole after a break"),
    "layers.": ("Reminder", "A note near the end of each prompt"),
    "tools.": ("Tools", "How often it may call them"),
    "cast.": ("Cast", "Limits on entities and their sheets"),
    "twitch.": ("Twitch", "The events that it reacts to"),
    "llm.": ("Model calls", "Retries, timeouts, embedded model"),
    **{
        f"llm.{slot}.": (f"Model for {job}", f"The {slot} slot")
        for slot, job in [
            (Slot.MAIN_PROSE, "replies"),
            (Slot.POST_PROCESS_STYLE, "polishing"),
            (Slot.REASONING_CONTEXT, "planning"),
            (Slot.HISTORY_SUMMARY, "summaries"),
            (Slot.MEMORY_SEARCH, "searching"),
            (Slot.MEMORY_WRITER, "memories"),
            (Slot.INTERJECTION_DECISION, "joining in"),
        ]
    },
    "modes.full_rp.": ("Role-play mode", "Budgets of full_rp"),
    "modes.text_conversation_rp.": ("Chat mode", "Budgets of text_conversation_rp"),
    "modes.imitate_voice.": ("Voice mode", "Budgets of imitate_voice"),
}


def groups(model: type[Settings | Sidecar]) -> dict[str, list[Setting]]:
    """By their top table, but each slot and each mode is a group of its own."""
    found: dict[str, list[Setting]] = {}
    for setting in settings_of(model).values():
        tables = setting.path[:-1][: 2 if setting.path[0] in ("llm", "modes") else 1]
        found.setdefault("".join(f"{table}." for table in tables), []).append(setting)
    return found
