"""Keys, tokens and endpoints: the environment first, then `.env`."""

import io
import os
import re
from pathlib import Path

from dotenv.parser import Binding, parse_stream

from familiar_engine.config.env_names import mistake_in
from familiar_engine.config.files import misnamed, normalise, read_exact, with_txt, write_atomically
from familiar_engine.config.last_good import LastGood
from familiar_engine.domain.errors import FamiliarError, FileError

_SECRET_NAME = re.compile(r"^DISCORD_BOT|(^|_)(KEY|TOKEN|SECRET|PASSWORD)($|_)")
# Shorter values are placeholders such as "none", and hiding them would garble ordinary words.
_SHORTEST_SECRET = 12
_PLAIN_VALUE = re.compile(r"[\w.:/+=~@%-]+", re.ASCII)


class Secrets:
    """Values never enter os.environ, where libraries and child processes would find them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file: LastGood[dict[str, str]] = LastGood(
            lambda: [path, with_txt(path)], self._read, {}
        )
        self._hidden: list[str] = []
        self._learn()

    @property
    def problems(self) -> list[FileError]:
        return list(self._file.problems)

    def get(self, *names: str) -> str | None:
        """The value of the first of `names` that has one."""
        values = (os.environ.get(name, "").strip() or self._file.value.get(name) for name in names)
        return next(filter(None, values), None)

    def refresh(self) -> bool:
        """Whether the file has changed."""
        has_changed = self._file.refresh()
        self._learn()
        return has_changed

    def save(self, name: str, value: str) -> None:
        """Sets one line of `.env`, leaves the others as they are, and makes the file private."""
        value = clean_secret(value)
        if os.environ.get(name, "").strip():
            raise FamiliarError(f"{name} is set in the environment, which wins. Change it there.")
        before = read_exact(self.path)
        newline = "\r\n" if "\r\n" in before else "\n"
        lines = [_without(name, binding) for binding in _bindings(before)]
        kept = "".join(lines).rstrip("\n")
        after = f"{kept}\n{name}={value}\n" if kept else f"{name}={value}\n"
        write_atomically(self.path, after.replace("\n", newline), private=True)
        self.refresh()

    def redact(self, text: str) -> str:
        for secret in self._hidden:
            text = text.replace(secret, "[secret]")
        return text

    def _learn(self) -> None:
        # Replaced keys stay hidden: an error about one can arrive after the change.
        found = {
            value.strip()
            for name, value in (*self._file.value.items(), *os.environ.items())
            if _SECRET_NAME.search(name) and len(value.strip()) >= _SHORTEST_SECRET
        }
        self._hidden = sorted(found.union(self._hidden), key=len, reverse=True)

    def _read(self) -> tuple[dict[str, str], list[FileError]]:
        values, problems = {}, []
        for binding in _bindings(read_exact(self.path)):
            if binding.key and binding.value is not None:
                values[binding.key.upper()] = binding.value.strip().strip("“”‘’")
            elif binding.key or binding.error:
                # The parser counts from the blank lines that precede a binding.
                text = binding.original.string
                line = binding.original.line + text[: len(text) - len(text.lstrip())].count("\n")
                problems.append(FileError(self.path, f"line {line}", "write it as NAME=value"))
        for name, value in values.items():
            if value and (fix := mistake_in(name, {*values, *os.environ})):
                problems.append(FileError(self.path, name, fix))
        return values, problems + misnamed(self.path)


def clean_secret(pasted: str) -> str:
    value = pasted.strip().strip("\"'")
    if not _PLAIN_VALUE.fullmatch(value):
        raise FamiliarError("That is empty, or holds spaces or odd characters. Copy it again.")
    return value


def variable_name(text: str) -> str:
    return re.sub(r"\W", "_", text).upper()


def discord_token_names(familiar_id: str) -> tuple[str, str]:
    """The familiar's own token comes before the shared one."""
    return f"DISCORD_BOT_{variable_name(familiar_id)}", "DISCORD_BOT"


def _bindings(text: str) -> list[Binding]:
    return list(parse_stream(io.StringIO(normalise(text))))


def _without(name: str, binding: Binding) -> str:
    return "" if (binding.key or "").upper() == name else binding.original.string
