"""Runs what a model called for and asks it again, until it has nothing more to do."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from familiar_engine.domain.calls import PromptMessage, ToolCall
from familiar_engine.providers.requests import Answer, Request

MOST_CALLS_A_ROUND = 8
_TOO_MANY = f"Error: not run; make {MOST_CALLS_A_ROUND} calls at most at once."


async def finish_rounds(
    request: Request,
    answer: Answer,
    most_rounds: int,
    run: Callable[[ToolCall], Awaitable[str]],
    ask: Callable[[Request], Awaitable[Answer]],
) -> Sequence[str]:
    """`answer` came of `request`. Returns what the model said in each round that had words."""
    said = [answer.text]
    for rounds_left in reversed(range(most_rounds)):
        if not answer.tool_calls:
            break
        messages = [
            *request.messages,
            PromptMessage("assistant", answer.text, tool_calls=answer.tool_calls),
        ]
        for index, call in enumerate(answer.tool_calls):
            result = await run(call) if index < MOST_CALLS_A_ROUND else _TOO_MANY
            messages.append(PromptMessage("tool", result, call.name, result_of=call.id))
        request = replace(
            request,
            messages=messages,
            may_call_tools=rounds_left > 0,
            may_be_empty=True,
            begun_by=answer.call.model,
        )
        answer = await ask(request)
        said.append(answer.text)
    return [text for text in said if text]
