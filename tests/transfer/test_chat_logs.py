import asyncio
import json
import threading
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from familiar_engine.config.times import parse_time
from familiar_engine.domain.chat import Room, TurnState
from familiar_engine.domain.errors import FileError
from familiar_engine.domain.unplatformed import person_called
from familiar_engine.transfer.log_format import LineReader
from familiar_engine.transfer.log_import import import_log
from tests.home import say
from tests.transfer.samples import CELLAR, DM, SERVER, TAVERN, line

OSLO = ZoneInfo("Europe/Oslo")


async def texts(engine, place_id=TAVERN):
    return [turn.text for turn in await engine.history.turns.latest(place_id, 50)]


async def test_a_log_comes_in_by_time_with_its_people_and_audiences(idle, bring, bare_home):
    await bring(
        line("b", "second"),
        line("c", "third", author=" WISP "),
        line("a", "first", time="2025-03-04T18:00:00Z"),
        line("a", "open too", channel=CELLAR),
        line("a", "private", channel=DM, server=None),
    )
    first, second, third = await idle.history.turns.latest(TAVERN, 9)
    assert [turn.platform_id for turn in (first, second, third)] == ["a", "b", "c"]
    assert (first.author, third.author) == (person_called("Ingrid"), None)
    assert first.state is TurnState.IMPORTED
    assert bare_home.rows("SELECT * FROM answers") == [(third.id, second.id)]
    assert idle.audiences.of(Room(TAVERN)).sources == {Room(TAVERN), Room(CELLAR)}


async def test_importing_again_adds_only_what_is_new(idle, bring):
    await bring(line(1, "one"))
    report = await bring(line("1", "one, edited"), line(2, "two\0"), line(2, "two"), line(3, " "))
    assert await texts(idle) == ["one", "two"]
    assert report.passed_over == {"already here": 2, "with no text": 1}
    with pytest.raises(FileError, match="line 1: id '1' belongs to another message"):
        await bring(line(1, "from another log", time="2020-01-01"))


async def test_a_known_channel_is_not_widened(idle, bring):
    await bring(line(1, server=None))
    report = await bring(line(2), line(1, channel=CELLAR))
    assert report.changed == [f"Channel {TAVERN} is known as private, and stays so."]
    assert idle.audiences.of(Room(CELLAR)).sources == {Room(CELLAR)}


async def test_a_time_in_the_future_does_not_stay_last(engine, tmp_path, home):
    path = tmp_path / "log.jsonl"
    path.write_text(json.dumps(line(1, "from 2999", channel=0, server=None, time="2999-01-01")))
    await import_log(engine.mind, path, lambda *_: None)
    await say(engine, "now")
    first, second, _ = await engine.history.turns.latest(0, 9)
    assert (first.text, second.text) == ("from 2999", "now")
    assert second.position == int(second.at.timestamp() * 1000)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_a_log_as_windows_saves_it(idle, bring, encoding):
    text = (
        '\r\n{" ID": 1.0, "Channel": " 11 ", "SERVER": 7.0, "Author": "Åse ", "text": 42,'
        ' "time": "4 March 2025, 6:30 PM", "reactions": [{}]}\r\n\r\n'
    )
    await bring(text.encode(encoding))
    (turn,) = await idle.history.turns.latest(TAVERN, 9)
    assert (turn.text, turn.author.label) == ("42", "Åse")
    assert turn.at == datetime(2025, 3, 4, 18, 30, tzinfo=UTC)
    assert idle.history.places.known[TAVERN].server_id == SERVER


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b'{"id": 2,\n', "is not JSON"),
        (b"[1]\n", "is not a JSON object"),
        (b'{"text": "\xe5"}\n', "is not UTF-8"),
        (b'{"a":' + b"[" * 100_000 + b"\n", "is nested more than"),
        (b'{"a": "' + b"x" * 2**20 + b'"}\n', "is over the limit"),
        (line(2, "x" * 100_001), "text is over the limit"),
        (line(2, None), "has no text"),
        (line(2, author=""), "has no author"),
        (line(2, channel="general"), "channel 'general' is not an id"),
        (line(2, channel=1.2e18), "channel '1.2e.18' is not an id"),
        (line(2, channel=2**63), "channel .* is not an id"),
        (line(2, channel=[1]), "channel must be"),
        (line(2, server=8), "channel 11 has server 8 here, but server 7 earlier"),
        (line(2, server=None), "channel 11 has no server here"),
        (line(2, time="03/04/2025"), "time '03/04/2025' is ambiguous"),
        (line(1, "other words"), "id '1' belongs to another message"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_one_bad_line_is_named_and_nothing_is_kept(idle, bring, bare_home, bad, cause):
    with pytest.raises(FileError, match=f"line 3: {cause}"):
        await bring(line(1), b"\n", bad)
    assert bare_home.turns() == []
    assert bare_home.rows("SELECT id FROM places") == [(0,)]
    assert (await bring(line(1))).added["turn"] == 1


async def test_stopping_halfway_keeps_nothing(idle, bring, bare_home):
    loop, halfway, stopped = asyncio.get_running_loop(), asyncio.Event(), threading.Event()

    def pause(*_):
        loop.call_soon_threadsafe(halfway.set)
        stopped.wait()

    task = asyncio.create_task(bring(*map(line, range(2500)), on_progress=pause))
    await halfway.wait()
    task.cancel()
    await asyncio.wait([task])
    stopped.set()
    assert await texts(idle) == []


async def test_what_was_erased_does_not_come_back(idle, bring):
    log = [
        line(1, "my debts"),
        line(2, "Forty crowns!", author="Wisp"),
        line(3, "a typo", author="Tomas"),
        line(4, "Pardon?", author="Wisp", answers=[3]),
        line(5, "good evening", author="Tomas"),
        line(6, "And to you.", author="Wisp"),
        line(7, "from a wrong clock", time="2999-01-01"),
    ]
    await bring(*log)
    await idle.mind.erasure.forget("console-ingrid")
    await idle.mind.erasure.delete_messages(TAVERN, ["3"])
    report = await bring(*log)
    assert await texts(idle) == ["good evening", "And to you."]
    assert report.passed_over == {"erased before": 5, "already here": 2}


async def test_secrets_are_not_stored(idle, bring):
    idle.files.secrets.save("SOME_KEY", "sk-very-secret-indeed")
    await bring(line(1, "it is sk-very-secret-indeed \ud83d"))
    assert await texts(idle) == ["it is [secret] ?"]


@pytest.mark.parametrize(
    "spelling",
    [
        "2025-03-14T17:30:00.000z",
        "2025-03-14 18:30",
        "2025/03/14 18:30:00",
        "2025-03-14 17:30 utc",
        "2025-03-14 19:30 GMT+2",
        "14.03.2025 18:30",
        "14/03/2025 18:30",
        "3/14/2025 6:30 PM",
        "6:30 pm on 14 March, 2025",
        "Fri, 14 Mar 2025 12:30:00 -0500",
        "1741973400",
        "1741973400000",
    ],
)
def test_spellings_of_a_time(spelling):
    assert parse_time(spelling, OSLO) == datetime(2025, 3, 14, 17, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("spelling", "cause"),
    [
        ("3/4/2025", "which is the day"),
        ("14-03-25", "which is the day"),
        ("2025-10-26 02:30", "clocks in Europe/Oslo changed"),
        ("2025-03-14 12:30 CST", "ambiguous zone"),
        ("March 2025", "lacks its"),
        ("18:30", "lacks its"),
        ("0001-01-01", "out of range"),
        ("yesterday", "not a date"),
    ],
)
def test_a_doubtful_time_is_refused(spelling, cause):
    with pytest.raises(ValueError, match=cause):
        parse_time(spelling, OSLO)


KEYS = [*line(1), "author_platform", "author_id", "position", "answers", "mode", "parent", "own"]
VALUES = st.recursive(st.none() | st.booleans() | st.text("0123456789:/-. TZaé²"), st.lists)


@given(st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=2))
def test_any_line_is_read_or_refused_with_a_cause(changes):
    sound = line("1", channel="11", server="7")
    try:
        entry = LineReader("Wisp", OSLO, str).entry(sound | changes)
    except ValueError as error:
        assert any(key in str(error) for key in changes) or "author_id" in str(error)
    else:
        assert entry.id and entry.at.tzinfo is UTC
