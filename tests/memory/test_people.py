import json

from familiar_engine.domain.chat import Author, Message, Mode, Place, PlaceKind, Room
from familiar_engine.domain.events import TurnRecorded
from tests.rhythm.days import settle
from tests.waiting import until

DM = Place(7, PlaceKind.DM, "Ingrid")


async def speak(engine, user_id, name, place=DM):
    await engine.history.places.remember(place)
    message = Message(place, Author("discord", user_id, f"user{user_id}", name), "hi", at(engine))
    turn = await engine.history.turns.add_message(message, Mode.FULL_RP)
    engine.events.publish(TurnRecorded(turn))
    return turn


def at(engine):
    return engine.clock.now()


async def test_someone_who_changes_their_name_stays_one_person(home):
    async with home.running() as engine:
        for name in ("Ingrid", "Inky", "Ingrid", "The Cellist"):
            await speak(engine, "1", name)
        assert engine.mind.people.name_of("discord-1") == "The Cellist"
        await speak(engine, "1", "Inky")
    async with home.running() as engine:
        people = engine.mind.people
        assert people.name_of("discord-1") == "Inky"
        for name in (" INGRID ", "the  cellist", "user1", "1", "discord-1"):
            assert people.called(name) == ["discord-1"]
        assert people.called("Ing") == []


async def test_names_are_found_as_whole_words_in_any_script(engine):
    for user_id, name in enumerate(["Al", "Mary Jane", "さくら", "Straße", "I", "c++"]):
        await speak(engine, str(user_id), name)
    named_in = engine.mind.people.named_in
    assert named_in("I also saw mary and Alice") == []
    assert named_in("MARY\nJANE told al's dog") == ["discord-1", "discord-0"]
    assert named_in("今日はさくらさんと STRASSE, c++") == ["discord-2", "discord-3", "discord-5"]


async def test_an_alarm_or_a_schedule_is_nobody_who_can_be_named(home):
    home.write(
        "character.toml", "schedules = [{id = 'a', fire_at = '2001-01-01 9:00', message = 'Hi'}]"
    )
    for _ in ("as it fires", "as it was stored"):
        async with home.running() as engine:
            await settle(engine)
            await speak(engine, "1", "Ingrid")
            people = engine.mind.people
            assert people.name_of("event-schedule-a") == "Schedule"
            assert people.named_in("what is Ingrid's schedule?") == ["discord-1"]


async def test_a_nickname_cannot_stand_in_for_another_persons_id(engine):
    await speak(engine, "1", "Ingrid")
    await speak(engine, "2", "discord-1")
    await speak(engine, "3", "Ingrid")
    assert engine.mind.people.called("discord-1") == ["discord-1"]
    assert engine.mind.people.called("ingrid") == ["discord-1", "discord-3"]


async def test_a_nickname_stays_with_those_who_saw_it(engine):
    other = Place(8, PlaceKind.DM, "Tomas")
    await speak(engine, "1", "Ingrid", other)
    await speak(engine, "1", "Snugglebug")
    names = [
        engine.mind.people.name_of("discord-1", engine.audiences.of(Room(id))) for id in (7, 8, 0)
    ]
    assert names == ["Snugglebug", "Ingrid", "user1"]


async def test_aliases_come_from_a_persons_file_and_are_listed(home, engine):
    await speak(engine, "1", "Ingrid")
    home.write("memory/people/discord-1.md", "# Ingrid\n\nA cellist.\n\n## Aliases\n- Inky\n* Ing")
    home.write("memory/people/discord-9.md", "# Old Tom\n")
    await until(
        lambda: engine.mind.people.named_in("inky and old tom") == ["discord-1", "discord-9"]
    )
    await engine.mind.library.write()
    assert [each.text for each in engine.mind.library.passages] == ["A cellist."]
    assert json.loads(home.read("memory/people/_aliases.json")) == {
        **dict.fromkeys(["ingrid", "inky", "ing", "user1"], "discord-1"),
        "old tom": "discord-9",
    }


async def test_a_name_goes_with_the_last_turn_that_bore_it(home, engine):
    turns = [await speak(engine, "1", name) for name in ("Ingrid", "Inky", "Inky")]
    connection, people = engine.history.connection, engine.mind.people

    async def delete(turn):
        def work():
            with connection.db.atomic():
                connection.db.execute("DELETE FROM turns WHERE id = ?", [turn.id])

        await connection.run(work)
        await people.load()
        await engine.mind.library.write()

    await delete(turns[2])
    assert people.name_of("discord-1") == "Inky"
    await delete(turns[1])
    assert (people.name_of("discord-1"), people.called("Inky")) == ("Ingrid", [])
    await delete(turns[0])
    assert people.slugs == []
    assert not (home.folder.memory / "people/_aliases.json").exists()
