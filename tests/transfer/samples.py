"""A chat log's lines, and a folder as an earlier program left it."""

import sqlite3

SERVER, TAVERN, CELLAR, STAGE, DM = 7, 11, 12, 13, 14

SETTINGS = """\
# Aria, as tuned in spring
aliases = ["Ari"]  # the twins call her this
display_tz = "Europe/Oslo"
favourite_colour = "green"

[llm.main_prose]
model = "z-ai/glm-5.1"
temperature = 0.9  # livelier

[llm.mood_eval]
model = "mistralai/mistral-small-2603"

[voice.interruption]
interrupt_tolerance = "stubborn"
short_long_boundary_s = 30
"""
SUBSCRIPTIONS = f"""\
# game night
[[subscription]]
channel_id = {TAVERN}
kind = "text"
guild_id = {SERVER}

[[subscription]]
channel_id = "the attic"
kind = "text"

[[subscription]]
channel_id = {STAGE}
kind = "voice"
guild_id = {SERVER}

[[subscription]]
channel_id = {STAGE}
kind = "text"
guild_id = {SERVER}
"""
FILES = {
    "character.toml": SETTINGS,
    "subscriptions.toml": SUBSCRIPTIONS,
    f"channels/{TAVERN}.toml": 'channel_name = "tavern"\nmode = "full_rp"  # always\n',
    f"channels/{DM}.last-context.md": "Ingrid: my debts are a secret",
    "modes/full_rp.md": "Write like a ballad.\n",
    "memory/self/name.md": "Aria\n",
    "memory/self/description.md": "A heron in a waistcoat.\n",
    "memory/lore/imported/ferry.md": "# Ferry\n\nThe ferry sails at dawn.\n",
    "memory/people/discord-1.md": (
        "# Ingrid\n\nShe owes the miller\nforty crowns.\n\n## Aliases\n- Inga\n\n"
        "## Likes\n- plums\n- long walks\n"
    ),
    "memory/people/_aliases.json": '{"inga": "discord-1", "ingrid": "discord-1"}',
    "memory/topics/the-mill.md": "# The mill\n\nIt burned down in May.\n",
    "memory/sessions/2025-03-04-evening.md": "We talked about debts.\n",
    "memory/.index/vectors": "disposable",
    "metrics.db": "disposable",
}
INGRID = ("discord", "1", "ingrid_k", "Ingrid")
ITSELF = (None,) * 4
TURNS = [
    (TAVERN, SERVER, "user", *INGRID, "anyone seen the ferry?", "full_rp"),
    (TAVERN, None, "assistant", *ITSELF, "It left at dawn.", "full_rp"),
    (DM, None, "user", *INGRID, "my debts are a secret", "text_conversation_rp"),
    (STAGE, SERVER, "user", *INGRID, "said aloud", "imitate_voice"),
    (STAGE, SERVER, "user", *INGRID, "typed beside the call", "text_conversation_rp"),
    (CELLAR, SERVER, "user", *INGRID, "in a call that it has since left", "imitate_voice"),
]
SCHEMA = """
    CREATE TABLE turns (
        id INTEGER PRIMARY KEY AUTOINCREMENT, familiar_id, timestamp, channel_id, guild_id, role,
        author_platform, author_user_id, author_username, author_display_name, content, mode);
    CREATE TABLE summaries (familiar_id, channel_id, last_summarised_id, summary_text, created_at);
    CREATE TABLE cross_context_summaries (
        familiar_id, viewer_mode, source_channel_id, source_last_id, summary_text, created_at);
    CREATE TABLE memory_writer_watermark (familiar_id, last_written_id, created_at);
"""


def line(number, text="hello", **changes):
    said = {"author": "Ingrid", "time": "2025-03-04T18:30:00Z", "text": text}
    return {"id": number, "channel": TAVERN, "server": SERVER, **said, **changes}


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def old_folder(folder):
    """Returns its database, still open, with every row in the write-ahead log."""
    write_files(folder, FILES)
    db = sqlite3.connect(folder / "history.db", isolation_level=None)
    db.executescript(f"PRAGMA journal_mode = WAL; {SCHEMA}")
    for minute, turn in enumerate(TURNS):
        at = f"2025-03-04T18:0{minute}:00+00:00"
        db.execute(f"INSERT INTO turns VALUES (NULL, 'aria', ?{', ?' * 9})", (at, *turn))
    for channel, text in {TAVERN: "The ferry left.", 0: "All of it.", STAGE: "Both."}.items():
        db.execute("INSERT INTO summaries VALUES ('aria', ?, 5, ?, '')", (channel, text))
    db.execute("INSERT INTO cross_context_summaries VALUES ('aria', 'full_rp', 14, 3, 'Debt', '')")
    db.execute("INSERT INTO memory_writer_watermark VALUES ('aria', 3, '')")
    return db
