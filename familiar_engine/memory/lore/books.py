"""A lorebook is a folder: book.toml, and a Markdown file for each entry."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from familiar_engine.config.fields import Choice, Listed, Number, Table, Tokens
from familiar_engine.domain.calls import Role

BOOK_FILE = "book.toml"
MOST_ENTRIES = 20_000

Position = Literal[
    "before_persona", "after_persona", "before_examples", "after_examples", "notes", "depth"
]
Logic = Literal["any", "not_all", "none", "all"]
Keys = Annotated[list[str], Listed, AfterValidator(lambda keys: list(filter(None, keys)))]
Messages = Annotated[int, Field(ge=0, le=10_000), Number]
Rank = Annotated[float, Field(ge=-(10**15), le=10**15), Number]


class BookSettings(Table):
    name: str = ""
    enabled: bool = True
    scan_depth: Messages = 2
    # 0 leaves it to the mode's lore_tokens.
    token_budget: Tokens = 0
    recursive: bool = True
    from_card: bool = False


class Rules(Table):
    """When an entry fires, and where it goes. docs/cards.md describes each."""

    title: str = ""
    keys: Keys = Field(default_factory=list)
    enabled: bool = True
    constant: bool = False
    secondary_keys: Keys = Field(default_factory=list)
    secondary_logic: Annotated[Logic, Choice] = "any"
    additional_keys: Keys = Field(default_factory=list)
    exclude_keys: Keys = Field(default_factory=list)
    case_sensitive: bool = False
    whole_words: bool = True
    scan_depth: Messages | None = None
    sticky: Messages = 0
    probability: Annotated[float, Field(ge=0, le=100), Number] = 100
    groups: Keys = Field(default_factory=list)
    group_weight: Annotated[float, Field(ge=0, le=10**9), Number] = 100
    group_override: bool = False
    exclude_recursion: bool = False
    prevent_recursion: bool = False
    only_recursion: bool = False
    order: Rank = 100
    priority: Rank | None = None
    position: Annotated[Position, Choice] = "after_persona"
    depth: Messages = 4
    role: Annotated[Role, Choice] = "system"
    # Its place in the imported book, whose other fields an export puts back.
    number: Annotated[int, Field(ge=0, le=MOST_ENTRIES), Number] = 0


@dataclass(frozen=True, slots=True)
class Entry:
    """`name` is its file's, without .md."""

    name: str
    rules: Rules
    text: str

    @property
    def label(self) -> str:
        return " ".join((self.rules.title or "".join(self.rules.keys[:1]) or self.name).split())


@dataclass(frozen=True, slots=True, eq=False)
class Book:
    """`folder` is its folder's name, and empty for the entries that lie beside the books."""

    folder: str
    settings: BookSettings
    entries: tuple[Entry, ...]
