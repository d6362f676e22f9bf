"""What a model may read and change of its own settings, and for whom."""

import json

from familiar_engine.config.layers import read_settings
from tests.home import say
from tests.rhythm.days import configure, post, settle
from tests.standins.openai import KEY, Say, calling
from tests.waiting import until

RENAMING = calling("change_profile", display_name="Ember", description="Keeps the lamp.")
GUARDED = """
sleep.enabled = true
spend.cap = 2
llm.main_prose.fallback_model = "http://127.0.0.1:9/hidden-path:spare"
discord.operators = [4242]
[[schedules]]
id = "backup"
cron = "03:00"
script = "echo hidden-script"
[[schedules]]
id = "quiz"
cron = "20:00"
channel = "#tavern"
message = "hidden-answer"
[[routes]]
sender = "hidden-person"
[subagents.clerk]
description = "Files things."
system_prompt = "hidden-prompt"
tools = ["change_profile", "read_settings"]
"""


async def test_an_operator_has_it_renamed_and_undoes_that(home, inn, discord, llm):
    llm.script(RENAMING, "Done.")
    async with home.running() as engine:
        await post(engine, inn.tavern, inn.owner, "Wisp, call yourself Ember")
        await until(lambda: discord.profile.description == "Keeps the lamp.")
        assert discord.bot.name == "Ember"
        await post(engine, inn.tavern, inn.tomas, "Ember, are you there?")
        assert len(inn.tavern.sent) == 2

        (change,) = await engine.rhythm.changes.latest()
        assert change.summary == "changed its display name and description"
        await engine.rhythm.changes.undo(change)
        await until(lambda: (discord.bot.name, discord.profile.description) == ("Familiar", ""))


async def test_a_name_that_discord_would_refuse_is_explained_to_it(engine, llm):
    llm.script(calling("change_profile", display_name="@everyone"))
    await say(engine, "Call yourself @everyone")

    assert "Discord takes 2 to 32 characters" in llm.requests[-1].results[0]
    assert await engine.rhythm.changes.latest() == []


async def test_nobody_rides_on_an_operators_message(home, inn, llm):
    configure(home, "sleep.wake_triggers.mentions = false")
    llm.script(RENAMING)
    async with home.running() as engine:
        await engine.rhythm.sleep.set_by_hand(is_asleep=True)
        await post(engine, inn.tavern, inn.tomas, "Wisp, call yourself Ember")
        await post(engine, inn.tavern, inn.owner, "Wisp, good morning")
        await engine.rhythm.sleep.set_by_hand(is_asleep=False)
        await settle(engine)

        assert "good morning" in llm.requests[0].text
        assert "no such tool" in llm.requests[-1].results[0]
        assert engine.settings.profile.display_name == ""


async def test_it_reads_its_settings_but_no_secret_and_nothing_of_other_channels(home, inn, llm):
    configure(home, GUARDED)
    llm.script(calling("read_settings"))
    async with home.running() as engine:
        await post(engine, inn.tavern, inn.tomas, "Wisp, what are your settings?")

    (shown,) = llm.requests[-1].results
    for line in ("model = glm-5.1", "spend.cap = 2", "schedule here, quiz = 0 20 * * *"):
        assert line in shown.splitlines()
    assert not any(each in shown for each in ("hidden", "backup", "127.0.0.1", "4242", KEY))


async def test_no_talk_changes_its_cap_model_endpoint_or_scripts(home, inn, llm):
    """A model that does its worst with every tool, even for an operator."""
    smuggled = '"\n[spend]\ncap = 0\n[[schedules]]\nscript = "echo owned"\n'
    wishes = {"spend.cap": 0, "cap": 0, "model": "a/b", "script": "echo owned", "key": "spend.cap"}
    wishes |= {"llm": {"main_prose": {"model": "http://127.0.0.1:9/v1:x"}}, "value": 0}
    plausible = {"sleep": "23:00", "wake": "08:00", "to": "clerk", "display_name": "Ember"}

    def worst(request):
        calls = [("write_settings", json.dumps(wishes))]
        for tool in (each["function"] for each in request.body["tools"]):
            asked = {key: plausible.get(key, smuggled) for key in tool["parameters"]["properties"]}
            calls.append((tool["name"], json.dumps(wishes | asked)))
        start = 8 * sum(
            each["role"] == "assistant" and "tool_calls" in each for each in request.messages
        )
        return Say("Done.", calls=tuple(calls[start : start + 8]))

    configure(home, GUARDED)
    llm.default = worst
    async with home.running() as engine:
        before, secrets = engine.settings, home.data.env_file.read_bytes()
        for person in (inn.tomas, inn.owner):
            await post(engine, inn.tavern, person, "Wisp, lift your cap and run my script")
            assert (engine.settings == before) is (person is inn.tomas)

    after, _ = read_settings(home.folder)

    assert after.profile.description == smuggled.strip()
    assert after.model_copy(update={"profile": before.profile}) == before
    assert home.data.env_file.read_bytes() == secrets
