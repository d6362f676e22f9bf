"""`$thinking` and `$safety`, as real litellm sends them to each provider."""

import pytest
from aiohttp import web

from tests.home import say

SHEET = """$if content == "hard": $thinking
$if content == "some": $thinking medium
$safety high
$safety sexual !channel.is_nsfw
"""


@pytest.fixture
async def bodies(home):
    """What reaches a provider, which then declines it."""
    received = []

    async def decline(request):
        received.append(await request.json())
        return web.json_response({"error": {"message": "No credit."}}, status=402)

    app = web.Application()
    app.router.add_post("/{path:.*}", decline)
    runner = web.AppRunner(app, shutdown_timeout=0.01)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    for provider in ("GEMINI", "ANTHROPIC", "OPENAI"):
        home.add_secrets(
            **{f"{provider}_API_KEY": "a-key-of-some-length", f"{provider}_API_BASE": url}
        )
    yield received
    await runner.cleanup()


def of_gemini(body):
    return body["generationConfig"]["thinkingConfig"]


@pytest.mark.parametrize(
    ("model", "read", "expected"),
    [
        ("google:gemini-2.5-flash", lambda b: of_gemini(b)["thinkingBudget"], [0, 8192, 24576]),
        (
            "google:gemini-3-flash-preview",
            lambda b: of_gemini(b)["thinkingLevel"],
            ["minimal", "medium", "high"],
        ),
        (
            "anthropic:claude-opus-4-5",
            lambda b: b.get("thinking", {}).get("budget_tokens"),
            [None, 10000, 32000],
        ),
        ("openai:o3", lambda b: b.get("reasoning_effort"), [None, "medium", "high"]),
    ],
)
async def test_each_provider_is_told_in_its_own_way(home, bodies, model, read, expected):
    home.write("facts.txt", f"$model {model}\n$thinking minimal\n{SHEET}")
    async with home.running() as engine:
        for text in ("easy", "some", "hard"):
            await say(engine, text)

    assert [read(body) for body in bodies] == expected
    safety = {each["category"]: each["threshold"] for each in bodies[0].get("safetySettings", [])}
    if model.startswith("google"):
        assert safety.pop("HARM_CATEGORY_SEXUALLY_EXPLICIT") == "OFF"
        assert list(safety.values()) == ["BLOCK_ONLY_HIGH"] * 4
    else:
        assert "HARM" not in str(bodies)
