"""Slash commands: what a bot may register, and what a person may then type."""

import math
import re

from discord import AppCommandOptionType as OptionType

from .errors import NotPossibleError, check_length, invalid_form

SLASH_COMMAND = 1
SERVER_CONTEXT, BOT_DM_CONTEXT = 0, 1
NAME = re.compile(r"[-_'\w]+")
SUBCOMMAND_TYPES = (OptionType.subcommand.value, OptionType.subcommand_group.value)
PLAIN_TYPES = {
    OptionType.string: (str,),
    OptionType.integer: (int,),
    OptionType.boolean: (bool,),
    OptionType.number: (int, float),
}


def check_commands(commands):
    slash_commands = [each for each in commands if each.get("type", 1) == SLASH_COMMAND]
    check_length("commands", slash_commands, most=100)
    _check_siblings("", slash_commands)
    for index, command in enumerate(slash_commands):
        check_length(str(index), _text_of(command), most=8000)


def _check_siblings(prefix, entries):
    names = set()
    optional_seen = False
    for index, entry in enumerate(entries):
        path = f"{prefix}{index}"
        _check_entry(path, entry)
        if entry["name"] in names:
            wording = "Names must be unique"
            raise invalid_form(path, "APPLICATION_COMMANDS_DUPLICATE_NAME", wording)
        if entry.get("required") and optional_seen:
            wording = "Required options must be placed before non-required options"
            raise invalid_form(path, "APPLICATION_COMMAND_OPTIONS_REQUIRED_INVALID", wording)
        names.add(entry["name"])
        optional_seen |= not entry.get("required")


def _check_entry(path, entry):
    name = entry.get("name")
    check_length(f"{path}.name", name, least=1, most=32)
    if not NAME.fullmatch(name) or name != name.lower():
        wording = "Command name is invalid"
        raise invalid_form(f"{path}.name", "APPLICATION_COMMAND_INVALID_NAME", wording)
    check_length(f"{path}.description", entry.get("description"), least=1, most=100)
    check_choices(f"{path}.choices", entry.get("choices", ()))
    if entry.get("autocomplete") and entry.get("choices"):
        wording = "An option cannot have both choices and autocomplete"
        raise invalid_form(path, "APPLICATION_COMMAND_OPTIONS_AUTOCOMPLETE_INVALID", wording)
    check_length(f"{path}.options", entry.get("options"), most=25)
    _check_siblings(f"{path}.options.", entry.get("options", ()))


def check_choices(path, choices):
    check_length(path, choices, most=25)
    for index, choice in enumerate(choices):
        check_length(f"{path}.{index}.name", choice["name"], least=1, most=100)
        check_length(f"{path}.{index}.value", str(choice["value"]), most=100)


def _text_of(entry):
    own = "".join(str(entry.get(key, "")) for key in ("name", "description", "value"))
    return own + "".join(map(_text_of, [*entry.get("options", ()), *entry.get("choices", ())]))


def context_of(channel):
    return SERVER_CONTEXT if channel.server else BOT_DM_CONTEXT


def is_offered(command, channel, user):
    needed = command.get("default_member_permissions")
    if not _works_in(command, channel):
        return False
    if needed is None or channel.server is None:
        return True
    held, needed = channel.permissions_of(user), int(needed)
    # Asking for no permission at all is how a command is reserved for admins.
    return held.administrator or (needed != 0 and held.value & needed == needed)


def _works_in(command, channel):
    if command.get("contexts") is not None:
        return context_of(channel) in command["contexts"]
    return channel.server is not None or command.get("dm_permission") is not False


def command_data(channel, typed, values):
    """The `data` of the interaction, if Discord would let anyone type this here."""
    name, *subcommands = typed.split()
    commands = channel.discord.commands
    if name not in commands:
        raise NotPossibleError(f"The bot never registered /{name}, only {sorted(commands)}")
    command = commands[name]
    if not _works_in(command, channel):
        raise NotPossibleError(f"/{name} is not registered for places like {channel}")
    resolved = {}
    options = _options(command, subcommands, values, channel, resolved)
    data = {"id": command["id"], "name": name, "type": SLASH_COMMAND}
    return data | {
        key: part for key, part in [("options", options), ("resolved", resolved)] if part
    }


def half_typed(channel, name, option, typed):
    """The `data` of a request for suggestions."""
    command = channel.discord.commands[name]
    known = {each["name"]: each for each in command.get("options", ())}
    if not _works_in(command, channel) or not known[option].get("autocomplete"):
        raise NotPossibleError(f"/{name} has no autocomplete for {option} in {channel}")
    focused = {"name": option, "type": known[option]["type"], "value": typed, "focused": True}
    return {"id": command["id"], "name": name, "type": SLASH_COMMAND, "options": [focused]}


def _options(command, subcommands, values, channel, resolved):
    known = {option["name"]: option for option in command.get("options", ())}
    branches = [name for name, option in known.items() if option["type"] in SUBCOMMAND_TYPES]
    if subcommands or branches:
        if not subcommands or subcommands[0] not in branches:
            raise NotPossibleError(f"The subcommands of {command['name']} are {branches}")
        branch = known[subcommands[0]]
        inner = _options(branch, subcommands[1:], values, channel, resolved)
        return [{"name": branch["name"], "type": branch["type"], "options": inner}]

    # A keyword argument cannot hold the hyphen that an option's name can.
    values = {key if key in known else key.replace("_", "-"): each for key, each in values.items()}
    if unknown := values.keys() - known.keys():
        raise NotPossibleError(f"{command['name']} takes {sorted(known)}, not {sorted(unknown)}")
    if missing := [key for key in known if known[key].get("required") and key not in values]:
        raise NotPossibleError(f"{command['name']} requires {missing}")
    return [
        {
            "name": key,
            "type": known[key]["type"],
            "value": _value(known[key], value, channel, resolved),
        }
        for key, value in values.items()
    ]


def _value(option, value, channel, resolved):
    kind = OptionType(option["type"])
    if kind in PLAIN_TYPES:
        if type(value) not in PLAIN_TYPES[kind] or not _within_limits(option, value):
            raise NotPossibleError(f"{value!r} does not fit the option {option}")
        return value

    key = str(value.id)
    if kind is OptionType.user:
        resolved.setdefault("users", {})[key] = value.payload()
        if channel.server and (member := channel.server.members.get(value.id)):
            resolved.setdefault("members", {})[key] = member.partial_payload()
    elif kind is OptionType.role:
        resolved.setdefault("roles", {})[key] = value.payload()
    elif kind is OptionType.channel:
        if value.kind.value not in (option.get("channel_types") or [value.kind.value]):
            raise NotPossibleError(f"{value} does not fit the option {option}")
        permissions = str(value.permissions_of(channel.discord.bot).value)
        resolved.setdefault("channels", {})[key] = value.payload() | {"permissions": permissions}
    else:
        raise NotImplementedError(f"The stand-in cannot fill in {kind.name} options")
    return key


def _within_limits(option, value):
    if choices := option.get("choices"):
        return value in [choice["value"] for choice in choices]
    if isinstance(value, str):
        return option.get("min_length", 1) <= len(value) <= option.get("max_length", 6000)
    return option.get("min_value", -math.inf) <= value <= option.get("max_value", math.inf)
