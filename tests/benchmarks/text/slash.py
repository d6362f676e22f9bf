"""The slash commands, each from Discord's sending it to its answer."""

import asyncio


class SlashTimer:
    def __init__(self, inn, note):
        self._inn = inn
        self._note = note

    async def timed(self, name, start):
        await asyncio.sleep(0.25)
        answer = await start()
        # Not from now: the stand-in waits a little before it submits a form or presses a button.
        latest = next(reversed(self._inn.tavern.discord.interactions.values()))
        self._note(f"/{name}, ms", latest.age_s * 1000)
        return answer

    async def command(self, name, /, says="", by=None, **options):
        here, by = self._inn.tavern, by or self._inn.owner
        answer = await self.timed(name, lambda: here.command(by, name, **options))
        assert says in answer.content, answer
        return answer


async def time_slash_commands(inn, note, rounds=3):
    here, operator, timer = inn.tavern, inn.owner, SlashTimer(inn, note)
    timed, command = timer.timed, timer.command

    async def confirmed(name, button, says, **options):
        async def press():
            outcome = await question.press(button)
            await here.discord.until(lambda: says in outcome.content, says)

        question = await here.command(options.pop("by", operator), name, **options)
        await timed(name, press)

    async def submitted(name, *texts, **options):
        form = (await here.command(operator, name, **options)).modal
        await timed(name, lambda: form.submit(*texts))

    for number in range(rounds):
        await command("unsubscribe-text", "No longer")
        await command("subscribe-text", "Listening")
        for mode in ("full-rp", "imitate-voice", "text-conversation-rp"):
            await command(f"channel-{mode}", "mode is now")
        await submitted("channel-backdrop", f"Rain, day {number}.")
        await command("greet", "posted")
        await here.next_message()
        await here.say(inn.tomas, "Wisp, is the road open?")
        await here.next_message()
        await command("context")
        await command("regenerate", "again")
        await here.next_message()
        await command("undo", "Taken back")
        await command("memory", by=inn.tomas)
        await confirmed("forget-me", "Forget me", "rased", by=inn.tomas)
        await command("new-scene", "new scene")

        name = f"Aria {number}"
        await command("create", "Created", name=name)
        await submitted("edit", name, "has silver hair", entity=name)
        await command("view", "silver hair", entity=name)
        await command("bind", entity=name)
        await command("trigger", "Cued", entity=name)
        await here.next_message()
        await command("unbind", entity=name)
        await confirmed("transfer", "Transfer", "now belongs", entity=name, user=inn.keeper)
        await confirmed("delete", "Delete", "Deleted", entity=name)

        await command("voice-opt-out", "will not hear")
        await command("voice-opt-in", "will hear")
        await command("twitch status")
        await command("twitch events", "Events", follows=bool(number % 2))
        await command("twitch ads-immediate", "Ad breaks", enabled=bool(number % 2))
        for title in ("Hydrate", "Sing"):
            await command("twitch redemptions add", title, title=title)
        await command("twitch redemptions list", "Sing")
        await command("twitch redemptions remove", "Hydrate", title="Sing")
        await command("twitch redemptions clear", "Removed")
