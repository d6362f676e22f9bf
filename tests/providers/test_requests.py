"""What reaches a provider, and what is recorded of it."""

import asyncio

import pytest

from familiar_engine.config.model_names import ModelName
from familiar_engine.domain.calls import Slot
from tests.home import say
from tests.standins.openai import KEY, Say
from tests.waiting import until


@pytest.mark.parametrize(
    ("spelling", "provider", "name", "url"),
    [
        ("z-ai/glm-5.1", "openrouter", "z-ai/glm-5.1", ""),
        ("meta/llama-4:free", "openrouter", "meta/llama-4:free", ""),
        ("google:gemini-3-flash", "gemini", "gemini-3-flash", ""),
        ("Ollama:llama3:8b", "ollama", "llama3:8b", ""),
        ("http://box:11434/v1:llama3:8b", "endpoint", "llama3:8b", "http://box:11434/v1"),
        ("https://box/v1/:a/b", "endpoint", "a/b", "https://box/v1"),
        ("http://[::1]:80:tiny", "endpoint", "tiny", "http://[::1]:80"),
        (r"local:C:\My Models\x.gguf", "local", r"C:\My Models\x.gguf", ""),
    ],
)
def test_spellings_of_a_model(spelling, provider, name, url):
    assert ModelName.parse(spelling) == ModelName(spelling, provider, name, url)


@pytest.mark.parametrize(
    "spelling", ["", "gpt-4", "local:", "http://box:11434/v1", "http://box:80"]
)
def test_what_is_not_a_model(spelling):
    with pytest.raises(ValueError, match="write"):
        ModelName.parse(spelling)


async def test_each_slot_sends_its_own_settings(engine, llm):
    for number, slot in enumerate(Slot, 1):
        values = {
            "model": f"a/{slot}",
            "temperature": number / 10,
            "max_tokens": number * 9,
            "thinking": "High",
        }
        await engine.change_settings({f"llm.{slot}.{key}": value for key, value in values.items()})
        await engine.models.test(slot)

        body = llm.requests[-1].body
        assert (body["model"], body["temperature"]) == (f"a/{slot}", number / 10)
        assert (body["max_tokens"], body["reasoning"]) == (number * 9, {"effort": "high"})


async def test_all_slots_share_one_limit(engine, llm):
    await engine.change_settings({"llm.max_requests": 2})
    llm.default = llm.side = Say("Two at a time, please.", hold=asyncio.Event())
    calls = asyncio.gather(*(engine.models.test(slot) for slot in Slot))
    await until(lambda: llm.in_flight == 2)
    llm.default.hold.set()

    assert (len(await calls), llm.most_in_flight) == (7, 2)


async def test_a_key_goes_only_to_its_own_provider(home, llm, monkeypatch):
    for name in ("OPENAI_API_KEY", "HOSTED_VLLM_API_KEY", "OPENROUTER_API_KEY"):
        monkeypatch.setenv(name, KEY)
    home.write("character.toml", f'llm.main_prose.model = "{llm.local_base}:llama3:8b"')
    async with home.running() as engine:
        await say(engine, "hello")
        engine.files.secrets.save(f"LLM_KEY_127_0_0_1_{llm.url.rpartition(':')[2]}", "its-own")
        await say(engine, "again")

    assert llm.requests[0].body["model"] == "llama3:8b"
    assert KEY not in str(llm.requests[0].headers)
    assert llm.requests[1].headers["Authorization"] == "Bearer its-own"


async def test_ollama_is_called_in_its_own_protocol(home, llm):
    home.add_secrets(OLLAMA_API_BASE=llm.url)
    home.write("character.toml", 'llm.main_prose.model = "ollama:llama3:8b"')
    async with home.running() as engine:
        await say(engine, "hello")

    assert home.turns()[-1] == ("The lamp is lit.", "delivered")
    assert (llm.paths, llm.requests[0].body["model"]) == (["/api/chat"], "llama3:8b")


async def test_a_price_is_the_reported_one_the_listed_one_or_unknown(home, llm):
    home.add_secrets(OPENAI_API_KEY="sk-openai", OPENAI_API_BASE=llm.local_base)
    async with home.running() as engine:
        for model in ("z-ai/glm-5.1", "openai:gpt-4o-mini", f"{llm.local_base}:gpt-4o-mini"):
            await engine.change_settings({"llm.main_prose.model": model})
            await say(engine, "hello")

    reported, listed, unknown = home.rows(
        "SELECT cost_usd, prompt_tokens, completion_tokens FROM calls"
    )
    assert reported[0] == 0.0012
    assert listed[0] == pytest.approx((listed[1] * 0.15 + listed[2] * 0.6) / 1e6)
    assert unknown[0] is None


async def test_a_provider_that_counts_no_tokens_is_not_taken_to_be_free(home, llm):
    llm.counts_tokens = False
    home.add_secrets(OPENAI_API_KEY="sk-openai", OPENAI_API_BASE=llm.local_base)
    home.write("character.toml", 'llm.main_prose.model = "openai:gpt-4o-mini"')
    async with home.running() as engine:
        await say(engine, "hello")

    ((cost, read, written),) = home.rows(
        "SELECT cost_usd, prompt_tokens, completion_tokens FROM calls"
    )
    assert (read, written) == (pytest.approx(len(llm.requests[0].text) / 4, rel=0.2), 4)
    assert cost == pytest.approx((read * 0.15 + written * 0.6) / 1e6)


async def test_calls_in_a_row_share_a_socket(engine, llm):
    for _ in range(3):
        await engine.models.test(Slot.MAIN_PROSE)

    assert len({request.port for request in llm.requests}) == 1


async def test_with_no_key_and_no_download_nothing_is_sent(bare_home, llm):
    bare_home.add_secrets(OPENROUTER_API_BASE=llm.openrouter_base)
    async with bare_home.running() as engine:
        await say(engine, "hello")

    assert not llm.requests
    assert "no OPENROUTER_API_KEY" in bare_home.rows("SELECT reason FROM turns")[0][0]
