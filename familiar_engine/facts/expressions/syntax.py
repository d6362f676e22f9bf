"""From an expression's text to its tree."""

import re
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from familiar_engine.facts.problems import FactError

if TYPE_CHECKING:
    from lark import Lark

MAX_EXPRESSION = 2000

NAME = r"[^\W\d]\w*"
NUMBER = r"0[xX][0-9a-fA-F]+|(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""

_GRAMMAR = rf"""
whole: value
condition: value ":" REST?

?value: either | either "?" value ":" value -> choice
?either: both | either ("||" | "??") both -> logic
?both: equality | both "&&" equality -> logic
?equality: order | equality ("===" | "!==" | "==" | "!=") order -> binary
?order: sum | order ("<=" | ">=" | "<" | ">") sum -> binary
?sum: product | sum ("+" | "-") product -> binary
?product: signed | product ("*" | "/" | "%") signed -> binary
?signed: raised | ("!" | "-" | "+" | "typeof") signed -> unary
?raised: chain | chain "**" signed -> binary
?chain: atom
    | chain ("." | MAYBE) NAME -> member
    | chain "[" value "]" -> index
    | chain "(" items? ")" -> call
?atom: NAME -> name
    | NUMBER -> number
    | STRING -> string
    | PATTERN -> pattern
    | "new" NAME -> new
    | "(" value ")" -> group
    | "[" items? "]" -> array
items: value | items "," value | items ","

NAME: /{NAME}/
NUMBER: /{NUMBER}/
STRING: /{STRING}/s
PATTERN: /\/(?:[^\/\\\[]|\\.|\[(?:[^\]\\]|\\.)*\])+\/[a-z]*/
MAYBE: /\?\.(?![0-9])/
REST: /\S.*/s
%ignore /\s+/
"""
_LONE_NAME = re.compile(rf"\s*({NAME})\s*")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r"}
_ADVICE = {
    "=": "compare with ==",
    "$": "a colon is missing before the directive",
    "and": "write && for and",
    "or": "write || for or",
    **dict.fromkeys("&|", "write && for and, and || for or"),
    **dict.fromkeys("\"'", "this quote is never closed"),
    **dict.fromkeys("“”‘’", 'use straight quotes: "'),
}


class Node(NamedTuple):
    """`text` is its operator, name or literal, and `at` is where that stands."""

    kind: str
    text: str
    at: int
    parts: tuple["Node", ...] = ()


def parse_expression(text: str) -> Node:
    # Text from a card is full of these, and should not wait for the parser to load.
    if name := _LONE_NAME.fullmatch(text):
        return Node("name", name[1], name.start(1))
    return _parse(text, "whole").parts[0]


def parse_condition(text: str) -> tuple[Node, int]:
    """The expression that the text starts with, and the offset just after its colon."""
    condition = _parse(text, "condition")
    return condition.parts[0], condition.at + 1


def unquoted(literal: str) -> str:
    """Any other escaped character stands for itself, so a pattern needs two backslashes."""

    def character(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, code)

    return _ESCAPE.sub(character, literal[1:-1])


def lost_backslash(literal: str) -> str | None:
    """The first letter whose backslash a pattern would have needed."""
    return next((code for code in _ESCAPE.findall(literal) if code in "bBdDsSwW"), None)


def _parse(text: str, start: str) -> Node:
    from lark import UnexpectedCharacters, UnexpectedToken

    too_long = FactError(f"an expression has at most {MAX_EXPRESSION:,} characters", 0)
    if len(text) > MAX_EXPRESSION and start == "whole":
        raise too_long
    try:
        tree: Any = _parser().parse(text[:MAX_EXPRESSION], start)
    except UnexpectedCharacters as error:
        at = error.pos_in_stream or 0
    except UnexpectedToken as error:
        at = len(text) if error.token.type == "$END" else error.token.start_pos or 0
    else:
        return Node(*tree)
    if len(text) > MAX_EXPRESSION and (at == len(text) or text[at] in "\"'"):
        raise too_long
    raise FactError(_complaint(text, at, start), at)


def _complaint(text: str, at: int, start: str) -> str:
    if at == len(text):
        missing = "a colon, then a fact or a directive" if start == "condition" else "more"
        return f"the expression ends too soon; expected {missing}"
    found = word[0][:40] if (word := re.compile(r"\w+").match(text, at)) else text[at]
    if found in _ADVICE:
        return _ADVICE[found]
    bare = re.sub(STRING, "", text[:at])
    if found == ":" and bare.count("(") > bare.count(")"):
        return "a ( is never closed"
    return f"did not expect {found} here"


def _node(kind: str, children: list[Any]) -> Node:
    tokens = [child for child in children if not isinstance(child, Node)]
    parts: list[Node] = []
    for child in children:
        if isinstance(child, Node):
            parts += child.parts if child.kind == "items" else [child]
    if kind == "group":
        return parts[0]
    if not tokens:
        return Node(str(kind), "", 0, tuple(parts))
    token = tokens[-1] if kind in ("member", "new") else tokens[0]
    kind = "maybe" if tokens[0] == "?." else kind
    return Node(str(kind), str(token), token.start_pos, tuple(parts))


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(
        _GRAMMAR,
        start=["whole", "condition"],
        parser="lalr",
        keep_all_tokens=True,
        tree_class=_node,
    )
