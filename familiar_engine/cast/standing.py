"""A sheet's standing directives, those under no `$if`, as a form shows and sets them."""

from familiar_engine.facts import Kind, Line, Sheet

# How a form spells the directive that has no argument.
_BARE = {
    "collapse": "all",
    "freeform": "true",
    "memory": "none",
    "stream": "lines",
    "strip": "nothing",
    "thinking": "high",
}


def standing(sheet: Sheet, directive: str) -> str:
    """Empty if there is none. `$safety` accumulates, so it may have several lines."""
    values = [line.body or _BARE.get(directive, "") for line in _lines(sheet, directive)]
    return "\n".join(values if directive == "safety" else values[-1:])


def with_standing(sheet: Sheet, directive: str, value: str) -> str:
    """The sheet's text. A new directive goes above any `$if` that is to override it."""
    values = [each.strip().removeprefix(f"${directive}").strip() for each in value.splitlines()]
    written = [
        f"${directive}"
        if (directive, each) == ("strip", _BARE["strip"])
        else f"${directive} {each}"
        for each in values
        if each
    ]
    replaced = [line.number for line in _lines(sheet, directive)]
    conditional = [line.number for line in sheet.lines if line.directive == directive]
    at = (replaced[-1:] or conditional or [len(sheet.lines) + 1])[0]
    kept = [line for line in sheet.lines if line.number not in replaced]
    above = [line.text for line in kept if line.number < at]
    below = [line.text for line in kept if line.number >= at]
    return "".join(f"{line}\n" for line in (*above, *written, *below))


def _lines(sheet: Sheet, directive: str) -> list[Line]:
    return [
        line
        for line in sheet.lines
        if line.kind is Kind.DIRECTIVE and line.directive == directive and not line.is_conditional
    ]
