"""What the macros in a persona, a greeting or a lore entry are expanded against."""

from collections.abc import Sequence

from familiar_engine.domain.calls import Slot
from familiar_engine.domain.chat import Turn
from familiar_engine.facts import Channel, Said, Server, Situation, Speaker
from familiar_engine.memory.parts import MemoryParts


def situation_in(
    parts: MemoryParts, place_id: int, turns: Sequence[Turn] = (), user: str = ""
) -> Situation:
    """Unless `user` is given, {{user}} is the person addressed: the last of them to speak."""
    name, settings = parts.persona().nickname, parts.profile.settings
    place = parts.history.places.known.get(place_id)
    said = [
        Said(turn.author.label, turn.text)
        if turn.author
        else Said(name, turn.text, Speaker.CHARACTER)
        for turn in turns
    ]
    people = (turn.author for turn in reversed(turns) if turn.author and turn.author.is_person)
    addressed = next((each.label for each in people), settings.operator_name)
    last = said.pop() if said else Said("", "")
    return Situation(
        name=name,
        user=user or addressed,
        content=last.content,
        author=last.author,
        speaker=last.speaker,
        history=said,
        idle_ms=(turns[-1].at - turns[-2].at).total_seconds() * 1000 if said else 0,
        channel=Channel.of(place) if place else Channel(str(place_id)),
        server=Server.of(place) if place else Server(),
        now=parts.clock.now().astimezone(settings.zone),
        model=parts.models.targets(Slot.MAIN_PROSE)[0].model.short,
    )
