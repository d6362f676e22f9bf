"""A stream's events, from EventSub to a reply on Discord."""

import pytest

from familiar_engine.domain.events import Link
from familiar_engine.platforms.twitch.batches import MOST_LINES
from familiar_engine.platforms.twitch.tokens import bare_token
from tests.standins.twitch import CLIENT_ID, KEEPALIVE_S, LINK, POLL_S, TOKEN, TwitchStandIn
from tests.waiting import until

REDEMPTION = "channel_points_custom_reward_redemption.add"


@pytest.fixture
async def twitch(home):
    async with TwitchStandIn() as stand_in:
        home.add_secrets(**stand_in.environment)
        yield stand_in


def told(home):
    sql = "SELECT text FROM turns WHERE speaker = 'event-twitch' ORDER BY id"
    return [text.splitlines() for (text,) in home.rows(sql)]


async def flushed(twitch, home):
    """An ad break does not wait, and takes along all that came before it."""
    count = len(told(home))
    await twitch.happen("ad_break.begin", duration_seconds=3600)
    await until(lambda: len(told(home)) > count)
    return told(home)[-1][:-1]


async def reaches(engine, link):
    await until(lambda: engine.twitch.connection.status.link is link)
    return engine.twitch.connection.trouble


async def test_events_reach_the_chosen_channel_in_batches(twitch, bot, home, inn, llm, clock):
    async def command(name, person=inn.owner, channel=inn.tavern, **options):
        return (await channel.command(person, f"twitch {name}", **options)).content

    assert await command("connect", inn.keeper) == "Only an operator can do that."
    assert "not subscribed" in await command("connect", channel=inn.cellar)
    assert await command("status") == "Not connected."
    await command("redemptions add", title="Typo")
    await command("redemptions add", title=" tell a  JOKE, please")
    assert await command("redemptions remove", title="typo") == "Rewards:\n- tell a JOKE, please"
    assert (await command("connect")).startswith(f"Following ferryman, in {inn.tavern.mention}.")

    for name in ("Ada", "Bo", "Ada"):
        await twitch.happen("follow", name)
    await twitch.happen("subscribe", tier="1000", is_gift=False)
    await twitch.happen("subscription.gift", None, total=5, tier="2000", is_anonymous=True)
    await twitch.happen("subscribe", "Lucky", tier="2000", is_gift=True)
    said = {"text": "a year!", "emotes": None}
    await twitch.happen(
        "subscription.message", "Bo", tier="3000", cumulative_months=12, message=said
    )
    await twitch.happen("cheer", bits=1500, message="hi\nBo cheered 1 bit.", is_anonymous=False)
    await twitch.happen(REDEMPTION, reward={"title": "Tell a joke, please"}, user_input="on eels")
    await twitch.happen(REDEMPTION, reward={"title": "Hydrate"}, user_input="")
    assert await flushed(twitch, home) == [
        "Ada and Bo followed.",
        "Ada subscribed at tier 1.",
        "Someone gave 5 subscriptions at tier 2.",
        'Bo subscribed again at tier 3, for month 12, saying "a year!"',
        'Ada cheered 1,500 bits, saying "hi Bo cheered 1 bit."',
        'Ada redeemed "Tell a joke, please", saying "on eels"',
    ]
    assert (await inn.tavern.next_message()).content == "The lamp is lit."
    assert len(llm.requests) == 1 and "Twitch: Ada and Bo followed." in llm.requests[0].text

    await command("ads-immediate", enabled=False)
    await bot.change_settings({"twitch.batch_s": 4})
    await twitch.happen("ad_break.begin", duration_seconds="5")
    await clock.pass_wait_of(4)
    await until(lambda: len(told(home)) == 2)
    await clock.pass_wait_of(1)
    await clock.pass_wait_of(4)
    await until(lambda: len(told(home)) == 3)
    assert told(home)[1:] == [["An ad break of 5 seconds began."], ["The ad break is over."]]

    await command("redemptions clear")
    assert await command("events", follows=False, ads=False) == (
        "Events: subscriptions, gifts, cheers."
    )
    await until(lambda: len(twitch.subscriptions) == 4)
    await command("disconnect")
    await until(lambda: not twitch.subscriptions)
    assert f"channel_id = {inn.tavern.id}" in home.read("character.toml")


async def test_it_moves_and_reconnects_and_hears_each_event_once(twitch, engine, home, clock):
    await engine.twitch.connect()
    repeated = await twitch.happen("cheer", "First", bits=1, message="")
    await twitch.send(repeated)
    twitch.while_moving = [twitch.notification("cheer", "Second", bits=2, message="")]
    old = await twitch.ask_to_move()
    await until(lambda: old.closed)
    await twitch.send(repeated)
    assert await flushed(twitch, home) == ["First cheered 1 bit.", "Second cheered 2 bits."]
    assert twitch.sessions == 1

    twitch.is_down = True
    await twitch.drop()
    await clock.pass_wait_of(1)
    await until(lambda: "trying again in 2 s" in engine.twitch.connection.trouble)
    twitch.is_down = False
    await clock.pass_wait_of(2)
    await reaches(engine, Link.CONNECTED)
    await clock.pass_wait_of(KEEPALIVE_S + 5)  # It has gone silent.
    await clock.pass_wait_of(4)
    await reaches(engine, Link.CONNECTED)

    for number in range(300):
        await twitch.happen("follow", f"bot{number}")
        await twitch.happen("cheer", bits=number, message="x" * 2000)
    followers, left_out, *cheers = await flushed(twitch, home)
    assert followers.endswith("bot9 and 290 more followed.")
    assert (left_out, len(cheers)) == ("(Earlier events, not listed: 281)", MOST_LINES - 1)
    assert twitch.sessions == 3


async def test_a_token_that_will_not_do_is_explained(twitch, engine, home, clock):
    twitch.scopes.remove("bits:read")
    twitch.forbidden.add("channel.subscription.gift")
    await engine.twitch.connect()
    assert await reaches(engine, Link.CONNECTED) == (
        "Twitch refuses gifts: subscription missing proper authorization. "
        "For cheers, sign in again: the token lacks bits:read."
    )

    twitch.token = "an0thert0ken0123456789abcdefgh"
    await twitch.revoke("follow")
    await clock.pass_wait_of(1)
    assert "it has expired or was withdrawn" in await reaches(engine, Link.FAILED)

    home.add_secrets(TWITCH_ACCESS_TOKEN=f"oauth:{twitch.token}")
    await reaches(engine, Link.CONNECTED)
    await engine.change_settings({"twitch.channel_id": 5})
    assert engine.twitch.connection.status.link is Link.CONNECTED
    twitch.token = "expired"
    clock.elapsed_s += 3600
    await twitch.keep_alive()
    assert "it has expired" in await reaches(engine, Link.FAILED)
    assert "an0thert0ken" not in home.read("logs/familiar.log")


async def test_a_token_is_granted_at_a_link_and_renewed_whenever_it_expires(home, inn, clock):
    async with TwitchStandIn() as twitch:
        home.add_secrets(TWITCH_BASE_URL=twitch.url, TWITCH_CLIENT_ID=CLIENT_ID)
        async with home.running():
            asked = await inn.tavern.command(inn.owner, "twitch connect")
            assert LINK in asked.content and asked.ephemeral
            await clock.pass_wait_of(POLL_S)
            await until(lambda: twitch.polls)
            twitch.is_down, twitch.consent = True, True
            await clock.pass_wait_of(POLL_S)
            await until(lambda: twitch.polls == 2)
            twitch.is_down = False
            await clock.pass_wait_of(POLL_S)
            assert (await asked.next_followup()).content.startswith("Following ferryman")

            sessions = twitch.sessions
            for _ in range(2):
                twitch.expire_token()
                clock.elapsed_s += 3600
                await twitch.keep_alive()
                assert await flushed(twitch, home) == []
                assert f"={twitch.token}\n" in home.data.env_file.read_text()
            assert twitch.sessions == sessions

        twitch.expire_token()
        twitch.client_secret = "c0nfidential0123456789"
        async with home.running() as engine:
            assert "TWITCH_CLIENT_SECRET" in await reaches(engine, Link.FAILED)
            home.add_secrets(TWITCH_CLIENT_SECRET=twitch.client_secret)
            await reaches(engine, Link.CONNECTED)

            twitch.expire_token()
            twitch.refresh_token = None
            await twitch.revoke("follow")
            await clock.pass_wait_of(1)
            assert "was withdrawn. Sign in" in await reaches(engine, Link.FAILED)
    assert TOKEN not in home.read("logs/familiar.log")


async def test_a_stop_waits_for_the_token_that_it_has_asked_for(twitch, home):
    twitch.refresh_token, twitch.token_takes_s = "refresh0123456789", 0.5
    home.add_secrets(TWITCH_CLIENT_ID=CLIENT_ID, TWITCH_REFRESH_TOKEN=twitch.refresh_token)
    twitch.expire_token()
    async with home.running() as engine:
        await engine.twitch.change(enabled=True)
        await until(lambda: twitch.token != "expired")

    assert f"={twitch.refresh_token}\n" in home.data.env_file.read_text()


@pytest.mark.parametrize(
    "pasted",
    ["{}", " OAuth:{}\r\n", "Bearer {}", "http://localhost/#access_token={}&token_type=bearer"],
)
def test_a_token_is_taken_however_it_was_copied(pasted):
    assert bare_token(pasted.format(TOKEN)) == TOKEN


async def test_the_panel_connects_it(home, inn, clock):
    async with TwitchStandIn() as twitch:
        home.add_secrets(TWITCH_BASE_URL=twitch.url)
        async with home.panel(size=(80, 24)) as operator:
            await operator.press("ctrl+t", *["down"] * 5, "enter")
            await operator.sees("dev.twitch.tv", "Not connected.")
            await operator.enter("wrong0123456789")
            await operator.sees("Twitch does not know that client id")
            await operator.engine.change_settings({"twitch.follows": False})
            await operator.sees("To console: subscriptions", "Twitch does not know that client id")
            await operator.engine.change_settings({"twitch.follows": True})
            for typed, consent in [(CLIENT_ID, False), ("", True)]:
                await operator.enter(typed)
                await operator.sees(LINK, "Copy link")
                twitch.consent = consent
                await clock.pass_wait_of(POLL_S)
                if not consent:
                    await operator.sees("The link was declined")
            await operator.sees("Following ferryman.", "To console:", "Disconnect")
            await operator.press("tab", "tab", "enter", "down", "enter")
            await operator.sees("To #tavern: follows, subscriptions, gifts")
            assert TOKEN not in operator.screen
