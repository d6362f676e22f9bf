"""An idle familiar gives back the embedded model's memory, and loads it again when spoken to."""

from tests.home import say
from tests.providers.tiny_model import TINY, ensure_tiny_model
from tests.waiting import until


async def test_the_embedded_model_is_unloaded_and_comes_back(bare_home, clock, monkeypatch):
    monkeypatch.delenv("FAMILIAR_CACHE")
    await ensure_tiny_model()
    settings = (
        f'session_idle_minutes = 7\nllm.main_prose = {{model = "local:{TINY}", max_tokens = 4}}'
    )
    bare_home.write("character.toml", settings)
    bare_home.write("character.md", "A lamp.")
    async with bare_home.running() as engine:
        await say(engine, "Hello")
        log = bare_home.folder.log
        await until(lambda: clock.advance(7 * 60) or "model is unloaded" in log.read_text())

        await say(engine, "Still there?")

    assert bare_home.turns()[-1][1] == "delivered"
