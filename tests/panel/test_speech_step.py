"""Keys and models for calls, entered in the set-up."""

from contextlib import asynccontextmanager

from familiar_engine.providers.embedded.speech_catalog import SMART_TURN
from tests.standins.hub import Hub

KEY = "0123456789abcdef-marked-key"


@asynccontextmanager
async def speech_step(home):
    async with home.panel(size=(80, 24)) as operator:
        await operator.press("escape", "5")
        await operator.sees("no key, no model")
        await operator.press("k")
        await operator.sees("Deepgram key", "290 MB")
        await operator.press("enter")  # From the menu into the page.
        yield operator


async def test_keys_are_saved_unseen_and_what_is_wrong_is_named(home):
    async with speech_step(home) as operator:
        await operator.press("tab", "enter")
        await operator.sees("Paste a key first")
        await operator.paste(KEY)
        await operator.press("tab")
        await operator.enter("two words")
        await operator.sees("Azure key: That is empty, or holds spaces")
        assert "marked" not in operator.screen

        await operator.press("ctrl+u")
        await operator.enter(KEY)
        await operator.sees("Azure also needs its region")
        await operator.enter("West Europe")
        await operator.sees("Saved. The Voice pane")
        await operator.press("escape")
        await operator.sees("hears   Deepgram", "speaks  Azure")

    assert home.data.env_file.read_text().endswith(
        f"DEEPGRAM_API_KEY={KEY}\nAZURE_SPEECH_KEY={KEY}\nAZURE_SPEECH_REGION=westeurope\n"
    )


async def test_a_model_is_fetched_in_view(home, monkeypatch):
    async with Hub() as hub, speech_step(home) as operator:
        hub.stand_in(monkeypatch)
        hub.repositories[SMART_TURN.name] = {"smart-turn-v3.2-cpu.onnx": bytes(1_000_000)}
        hub.hold()
        await operator.press("end", "enter")
        await operator.sees("Downloading:", "%")
        hub.release()
        await operator.sees("Smart Turn is ready.", "on disk")
    assert SMART_TURN.path
