"""Who can read a channel, checked against discord.py for every set of roles."""

from itertools import combinations

import discord
from hypothesis import given, settings
from hypothesis import strategies as st

from familiar_engine.domain.readers import Grant, Readers
from familiar_engine.platforms.discord.access import Access

SERVER, BOT, BOT_ROLE, OWNER, ADMINS = 1, 2, 3, 4, 5
ROLES, NAMED, STRANGER = (11, 12, 13), (21, 22), 23
VIEW, HISTORY, CONNECT, ADMINISTRATOR = 1 << 10, 1 << 16, 1 << 20, 1 << 3
ALL = VIEW | HISTORY | CONNECT
TEXT, VOICE = 0, 2
STATE = discord.Client(intents=discord.Intents(guilds=True))._connection
STATE.user = discord.ClientUser(
    state=STATE, data={"id": BOT, "username": "bot", "discriminator": "0", "avatar": None}
)

permissions = st.sampled_from([0, VIEW, HISTORY, CONNECT, VIEW | HISTORY, ALL])
overwrites = st.dictionaries(
    st.sampled_from([SERVER, ADMINS, *ROLES, *NAMED]),
    st.tuples(permissions, permissions).map(lambda pair: (pair[0], pair[1] & ~pair[0])),
    max_size=4,
)
channels = st.tuples(st.sampled_from([TEXT, TEXT, VOICE]), overwrites)
role_permissions = st.fixed_dictionaries(
    {SERVER: st.just(ALL) | permissions, **dict.fromkeys(ROLES, permissions)}
)


def member(user_id, roles):
    user = {"id": user_id, "username": "someone", "discriminator": "0", "avatar": None}
    return {"user": user, "roles": list(roles), "flags": 0}


def server_with(roles, *channels):
    def channel(number, kind, overwrites):
        listed = [
            {"id": who, "type": int(who in (*NAMED, BOT)), "allow": allow, "deny": deny}
            for who, (allow, deny) in ({BOT: (ALL, 0)} | overwrites).items()
        ]
        voice = {"bitrate": 64_000, "user_limit": 0}
        fields = {"id": 100 + number, "type": kind, "name": "room", "position": number}
        return fields | voice | {"permission_overwrites": listed}

    data = {
        "id": SERVER,
        "owner_id": OWNER,
        "roles": [
            {"id": BOT_ROLE, "name": "bot", "managed": True, "tags": {"bot_id": BOT}},
            {"id": ADMINS, "name": "admins", "permissions": ADMINISTRATOR},
            *({"id": id, "name": "role", "permissions": value} for id, value in roles.items()),
        ],
        "members": [member(BOT, [BOT_ROLE])],
        "channels": [channel(number, *each) for number, each in enumerate(channels)],
    }
    return discord.Guild(data=data, state=STATE)


def everybody(server):
    for user_id in (*NAMED, STRANGER):
        for count in range(len(ROLES) + 2):
            for held in combinations((*ROLES, ADMINS), count):
                yield discord.Member(data=member(user_id, held), guild=server, state=STATE)


def can_look_back(channel, person):
    allowed = channel.permissions_for(person)
    can_enter = allowed.connect or not isinstance(channel, discord.VoiceChannel)
    return allowed.view_channel and allowed.read_message_history and can_enter


def shares(server):
    access = Access(server)
    return access.readers_of(100).include(access.readers_of(101))


@settings(max_examples=400)
@given(role_permissions, channels, channels)
def test_a_channel_feeds_exactly_those_whose_viewers_could_all_read_it(roles, first, second):
    server = server_with(roles, first, second)
    said_in, used_in = server.get_channel(100), server.get_channel(101)
    people = list(everybody(server))

    all_could_read = all(
        can_look_back(said_in, each)
        for each in people
        if used_in.permissions_for(each).view_channel
    )
    are_alike = all(
        said_in.permissions_for(each).view_channel == used_in.permissions_for(each).view_channel
        and can_look_back(said_in, each) == can_look_back(used_in, each)
        for each in people
    )

    assert shares(server) == all_could_read or (shares(server) and are_alike)


@given(role_permissions, channels)
def test_channels_with_the_same_permissions_share(roles, channel):
    assert shares(server_with(roles, channel, channel))


def test_letting_in_the_bot_or_administrators_widens_nothing():
    private = {SERVER: (0, VIEW), ROLES[0]: (VIEW, 0)}
    with_staff = private | {BOT_ROLE: (VIEW, 0), ADMINS: (VIEW, 0)}

    assert shares(server_with({SERVER: ALL, ROLES[0]: 0}, (TEXT, private), (TEXT, with_staff)))


def test_a_channel_hidden_from_the_bot_has_no_known_readers():
    server = server_with({SERVER: ALL}, (TEXT, {BOT: (0, VIEW)}))

    assert Access(server).readers_of(100) is None


def test_an_age_restricted_channel_feeds_only_its_like():
    adult, general = Readers(adults_only=True), Readers()

    assert (adult.include(general), general.include(adult)) == (False, True)


def test_one_role_among_hundreds_is_enough_to_keep_channels_apart():
    roles = frozenset(range(250))
    members, but_one = Grant(False, roles), Grant(False, roles, denied_roles=frozenset({7}))

    assert Readers(members).include(Readers(but_one))
    assert not Readers(but_one).include(Readers(members))
