"""How it avoids hearing itself on this machine's microphone."""

import pytest

from familiar_engine.config.profile import Profile
from familiar_engine.platforms.microphone.host import HostLine
from familiar_engine.platforms.microphone.sound_card import SoundCard


class Wired(SoundCard):
    async def run(self, mouth, on_audio):
        self.play, self.capture = mouth.read, on_audio


class Head:
    def __init__(self):
        self.heard = []

    def read(self):
        return b"a frame"

    def set_people(self, people):
        self.people = people

    def hear(self, person, audio):
        self.heard.append(audio)


@pytest.mark.parametrize(
    ("guard", "heard"),
    [
        ("mute_while_speaking", ["before", "later", "pushed"]),
        ("push_to_talk", ["pushed"]),
        ("headphones", ["before", "echo", "later", "pushed"]),
    ],
)
async def test_what_reaches_its_ear(bare_home, clock, guard, heard):
    bare_home.write("character.toml", f'voice.echo_guard = "{guard}"')
    card, head = Wired("", ""), Head()
    line = HostLine(card, Profile(bare_home.folder), clock)
    await line.run(head, head)

    card.capture("before")
    card.play()
    clock.advance(0.2)
    card.capture("echo")
    clock.advance(0.3)
    card.capture("later")
    line.is_pushed = True
    card.capture("pushed")
    assert head.heard == heard
