"""The work of `familiar memory list`."""

from datetime import datetime
from itertools import groupby

from familiar_engine.config.folders import DataFolder, FamiliarFolder
from familiar_engine.domain.memory import Memory
from familiar_engine.memory.mind import Mind
from familiar_engine.memory.projectors.wording import topic_slug
from familiar_engine.reading import read_mind
from familiar_tui.cli.common import notice, result
from familiar_tui.moments import parse_moment


async def list_memories(
    data: DataFolder, folder: FamiliarFolder, about: str | None, as_of: str | None
) -> bool:
    async with read_mind(data, folder) as mind:
        zone, now = mind.parts.profile.settings.zone, mind.parts.clock.now()
        at = now if as_of is None else parse_moment(as_of, now, zone)
        memories = await mind.parts.history.memories.believed(at)
        if about is not None:
            subjects = {f"people/{slug}" for slug in mind.people.called(about.strip())}
            subjects |= {f"topics/{topic_slug(about)}", about.strip()}
            memories = [memory for memory in memories if memory.subject in subjects]
        if as_of is not None:
            notice(f"As believed on {at.astimezone(zone):%A %Y-%m-%d at %H:%M} ({zone.key}):")
        if not memories:
            notice("No memories." if about is None else f"No memories about {about}.")
        memories.sort(key=lambda memory: memory.subject)
        for subject, group in groupby(memories, lambda memory: memory.subject):
            kind, _, slug = subject.partition("/")
            result(f"{mind.people.name_of(slug)} ({subject})" if kind == "people" else subject)
            for memory in group:
                result(_line(mind, memory))
    return True


def _line(mind: Mind, memory: Memory) -> str:
    def when(moment: datetime) -> datetime:
        return moment.astimezone(mind.parts.profile.settings.zone)

    notes = [", ".join(map(mind.audiences.label, sorted(memory.rooms))) or "everywhere"]
    if memory.valid_to:
        notes.append(f"until {when(memory.valid_to):%Y-%m-%d %H:%M}")
    if memory.retired_at:
        fate = "superseded" if memory.replaced_by else "retired"
        notes.append(f"{fate} {when(memory.retired_at):%Y-%m-%d}")
    text = " ".join(memory.text.split())
    return f"  {when(memory.valid_from):%Y-%m-%d}  {text}  [{'; '.join(notes)}]"
