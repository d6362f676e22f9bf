"""Quick ways through the calls that sheets make most, on text as short as a chat message."""

from collections.abc import Callable, Sequence

from familiar_engine.facts.expressions.scope import Run, Scope
from familiar_engine.facts.expressions.values import Value

# Anything longer takes the ordinary way, where its work is counted.
_SHORT = 4000


def for_method(
    name: str, receiver: Run, arguments: Sequence[Value], ordinary: Callable[..., Value]
) -> Run | None:
    match name, *arguments:
        case ("toLowerCase",):

            def lowered(scope: Scope) -> Value:
                text = receiver(scope)
                if type(text) is str and len(text) <= _SHORT:
                    return text.lower()
                return ordinary(scope, text)

            return lowered
        case "includes", str(part):

            def includes(scope: Scope) -> Value:
                text = receiver(scope)
                if type(text) is str and len(text) <= _SHORT:
                    return part in text
                return ordinary(scope, text, part)

            return includes
    return None
