"""A character, place, item or persona: its sheet, and what is kept beside it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from familiar_engine.cast.bindings import Binding
from familiar_engine.config.fields import Id, Lines, Listed, Table
from familiar_engine.domain.chat import Author, Caller
from familiar_engine.facts import Sheet, compile_sheet

FAMILIAR = 0


def _spelt(binding: str) -> str:
    return str(Binding.parse(binding))


class Details(Table):
    """entities/ID.toml. Without one, an entity is the operator's own."""

    name: str = ""
    # An author's slug, or empty for the operators.
    owner: str = ""
    # As last seen. Other entities' lists are checked against them while the owner is away.
    owner_username: str = ""
    owner_roles: Annotated[list[Id], Listed] = Field(default_factory=list)
    # Whether every line came from an operator.
    trusted: bool = True
    bindings: Annotated[list[Annotated[str, AfterValidator(_spelt)]], Listed] = Field(
        default_factory=list
    )
    memories: Annotated[list[str], Lines] = Field(default_factory=list)


@dataclass(frozen=True)
class Entity:
    """Never changes: an edit makes another. `text` holds nothing that a tool wrote."""

    id: int
    text: str
    details: Details

    @property
    def name(self) -> str:
        return self.details.name

    @property
    def label(self) -> str:
        return f"{self.name} [{self.id}]"

    @property
    def memories(self) -> list[str]:
        return self.details.memories

    @property
    def owner(self) -> Caller | None:
        """None if it is the operators'."""
        if not self.details.owner:
            return None
        platform, _, user_id = self.details.owner.partition("-")
        author = Author(platform, user_id, self.details.owner_username)
        return Caller(author, frozenset(self.details.owner_roles))

    @cached_property
    def sheet(self) -> Sheet:
        """Compiled at first use, so that a large cast does not hold up the start."""
        return compile_sheet(self.text)

    @property
    def is_compiled(self) -> bool:
        return "sheet" in vars(self)

    @cached_property
    def bindings(self) -> tuple[Binding, ...]:
        return tuple(dict.fromkeys(map(Binding.parse, self.details.bindings)))

    def with_text(self, text: str) -> "Entity":
        return replace(self, text=text)

    def with_details(self, **changes: Any) -> "Entity":
        return replace(self, details=self.details.model_copy(update=changes))

    def state(self) -> dict[str, Any]:
        """All of it as plain data, for the history of changes."""
        return {"text": self.text} | self.details.model_dump()

    @classmethod
    def from_state(cls, id: int, state: dict[str, Any]) -> "Entity":
        return cls(id, state["text"], Details.model_validate(state))
