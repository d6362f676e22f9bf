"""All that is known of one entry in the Memory pane: who may hear it, and where it came from."""

from datetime import datetime

from textual.content import Content

from familiar_engine.domain.chat import Turn
from familiar_engine.domain.errors import FileError
from familiar_engine.domain.memory import Hand, Memory, Passage
from familiar_engine.engine import Engine
from familiar_tui.panes.memory.rows import Entry, audience_of, file_of, speaker_of
from familiar_tui.widgets.lines import Paragraph
from familiar_tui.widgets.text import MUTED, NOTHING, WARY, one_line, plain

_MOST_LISTED = 20
_HANDS = {
    Hand.WRITER: "by the writer",
    Hand.TOOL: "by a tool",
    Hand.OPERATOR: "by you",
    Hand.IMPORT: "from an import",
}


async def details_of(engine: Engine, entry: Entry) -> tuple[str, list[Paragraph]]:
    """A title, and the text under it."""
    if isinstance(entry, FileError):
        title = ", ".join(filter(None, [file_of(engine, entry), entry.where]))
        note = "Until it is mended, edits to it wait, and any text in doubt is used nowhere."
        return title, [(NOTHING, plain(entry.fix, WARY)), (NOTHING, plain(note, MUTED))]
    text = plain(entry.text)
    if isinstance(entry, Passage):
        note = "Your own text, which may be used anywhere. Edit the file to change it."
        return f"memory/{entry.subject}.md", [(NOTHING, text), (NOTHING, plain(note, MUTED))]
    if isinstance(entry, Turn):
        return f"Said by {speaker_of(engine, entry)}", [
            (NOTHING, text),
            _fact("Audience", audience_of(engine, [entry.room])),
            _fact("Said", _when(engine, entry.at)),
        ]
    sources = await engine.history.turns.by_ids(sorted(entry.source_ids)[:_MOST_LISTED])
    earlier = await engine.history.memories.earlier_versions(entry.id)
    lines = [(NOTHING, text.stylize("b")), *_facts(engine, entry)]
    lines += _listed(
        "Source",
        len(entry.source_ids),
        [
            one_line(f"{speaker_of(engine, turn)}:", "$text-secondary") + " " + one_line(turn.text)
            for turn in sources
        ],
    )
    lines += _listed(
        "Was",
        len(earlier),
        [
            one_line(each.text) + plain(f" until {_when(engine, each.retired_at)}", MUTED)
            for each in earlier[:_MOST_LISTED]
        ],
    )
    return f"Memory {entry.id} · {entry.subject}.md", lines


def _facts(engine: Engine, memory: Memory) -> list[Paragraph]:
    learned = f"{_when(engine, memory.recorded_at)}, {_HANDS[memory.written_by]}"
    facts = [
        _fact("Audience", audience_of(engine, memory.rooms)),
        _fact("Learned", plain(learned) + plain(f" · weight {memory.importance}", MUTED)),
    ]
    if memory.valid_to or memory.valid_from.date() != memory.recorded_at.date():
        until = f" until {_when(engine, memory.valid_to)}" if memory.valid_to else ""
        facts.append(_fact("True", f"from {_when(engine, memory.valid_from)}{until}"))
    if memory.retired_at:
        fate = "Replaced" if memory.replaced_by else "Retired"
        facts.append(_fact(fate, plain(_when(engine, memory.retired_at), WARY)))
    return facts


def _listed(label: str, count: int, items: list[Content]) -> list[Paragraph]:
    if count > len(items):
        items = [*items, plain(f"and {count - len(items):,} more", MUTED)]
    return [_fact("" if index else label, item) for index, item in enumerate(items)]


def _fact(label: str, value: str | Content) -> Paragraph:
    return plain(f"{label:<10}", MUTED), plain(value) if isinstance(value, str) else value


def _when(engine: Engine, moment: datetime | None) -> str:
    return f"{moment.astimezone(engine.settings.zone):%d %b %Y %H:%M}" if moment else ""
