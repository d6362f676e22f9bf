"""The lines in the Voice pane's boxes."""

from textual.content import Content

from familiar_engine.domain.chat import Author
from familiar_engine.engine import Engine
from familiar_engine.platforms.discord.voice.link import LinkHealth
from familiar_engine.platforms.microphone.host import HostLine
from familiar_engine.providers.speech.choice import SpeechChoice, recogniser_of, voice_of
from familiar_engine.voice.call import VoiceCall
from familiar_tui.widgets.lines import Paragraph
from familiar_tui.widgets.meters import gauge, trend, waterfall
from familiar_tui.widgets.text import (
    BAD,
    GOOD,
    MUTED,
    NOTHING,
    WARY,
    advice,
    fitted,
    one_line,
    plain,
)
from familiar_tui.widgets.transcript import OWN_NAME, PERSON_NAME

_NAME_WIDTH, _LEVEL_WIDTH = 10, 8
_NOT_YET_TIMED = (
    "From someone's last word to its first, stage by stage, once it has answered aloud."
)


def people_lines(engine: Engine, width: int, most_lines: int) -> list[Content]:
    line, call = engine.calls.line, engine.calls.call
    if not call or not line or not line.started.is_set():
        return [plain("Getting ready…" if line else "Nobody", MUTED)]
    room = max(1, width - _NAME_WIDTH - _LEVEL_WIDTH - 2)
    is_shut = isinstance(line, HostLine) and not line.is_open
    shown = call.people if len(call.people) < most_lines else _foremost(call, most_lines - 2)
    people = [_person(call, person, room, is_shut) for person in shown]
    if hidden := len(call.people) - len(shown):
        people.append(plain(f"and {hidden} more", MUTED))
    return [fitted(engine.name, _NAME_WIDTH, OWN_NAME) + _doing(call), *people]


def latency_lines(engine: Engine, width: int) -> list[Content]:
    meters = engine.calls.meters
    if not meters.turns:
        return plain(_NOT_YET_TIMED, MUTED).wrap(max(width, 10))
    talked_over = f"cut in: {meters.gave_way} stopped, {meters.carried_on} went on"
    early = f"begun early: {meters.begun_early}, {meters.thrown_away} in vain"
    counts = [plain(talked_over, MUTED), plain(early, MUTED)]
    return [*waterfall(meters.turns[-1], width), trend(meters, width), *counts]


def link_paragraphs(engine: Engine) -> list[Paragraph]:
    call, secrets = engine.calls.call, engine.files.secrets
    hearing = call.hearing.choice if call else recogniser_of(engine.profile, secrets)
    speaking = call.speaking.choice if call else voice_of(engine.profile, secrets)
    lines = [_provider("hears", hearing), _provider("speaks", speaking)]
    if call and (health := engine.discord.calls.health):
        lines += _remark(health.trouble, WARY) + _encryption(health)
    if not call and engine.calls.last_failure:
        lines += _remark(engine.calls.last_failure, BAD)
    elif hearing.why_unavailable or speaking.why_unavailable:
        lines += _remark("Press k to enter keys, or to fetch the embedded models.", WARY)
    return lines


def _foremost(call: VoiceCall, count: int) -> list[Author]:
    """Those who are talking are the last to be left out."""
    talking = {slug for slug, listener in call.listeners.items() if listener.is_talking}
    kept = sorted(call.people, key=lambda person: person.slug not in talking)[:count]
    return [person for person in call.people if person in kept]


def _person(call: VoiceCall, person: Author, room: int, is_shut: bool) -> Content:
    name = fitted(person.label, _NAME_WIDTH, PERSON_NAME)
    listener = call.listeners.get(person.slug)
    if not listener or is_shut:
        return name + plain("microphone closed" if listener else "opted out", MUTED)
    level = gauge(listener.level, _LEVEL_WIDTH, GOOD if listener.is_talking else MUTED)
    words = listener.transcript
    latest = words if len(words) <= room else f"…{words[len(words) - room + 1 :]}"
    return name + level + plain(" ") + one_line(latest, "i")


def _doing(call: VoiceCall) -> Content:
    if not (speech := call.speech):
        return plain("listening", MUTED)
    if speech.holding:
        return plain("waiting for a gap", WARY)
    return plain("speaking", GOOD) if speech.playback.has_started else plain("thinking", MUTED)


def _provider(job: str, choice: SpeechChoice) -> Paragraph:
    if choice.why_unavailable:
        return _labelled(job, plain("no key, no model", BAD))
    return _labelled(
        job, one_line(choice.title) + plain(" (no key)" if choice.missing_key else "", WARY)
    )


def _encryption(health: LinkHealth) -> list[Paragraph]:
    if health.dave_ready:
        dave = plain(f"ready, epoch {health.epoch}", GOOD)
    else:
        dave = plain("not ready" if health.connected else "connecting", WARY)
    lines = [
        _labelled("DAVE", dave),
        _labelled("decoded", plain(f"{sum(health.decoded.values()):,} frames")),
    ]
    dropped = sorted(health.dropped.items(), key=lambda entry: -entry[1])
    lines += [_labelled("dropped", one_line(f"{count:,} {reason}")) for reason, count in dropped]
    if health.reconnects:
        lines.append(_labelled("rejoins", plain(health.reconnects, WARY)))
    return lines


def _labelled(label: str, value: Content) -> Paragraph:
    return plain(label.ljust(8), MUTED), value


def _remark(text: str, style: str) -> list[Paragraph]:
    return [(NOTHING, advice(text, style))] if text else []
