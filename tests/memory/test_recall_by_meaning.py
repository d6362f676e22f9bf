"""Recall with real embedding models. The first run downloads them into the user's cache."""

import os

import psutil
import pytest

from familiar_engine.domain.chat import Room
from familiar_engine.providers.embedded.download import HubUnreachableError, download_embedder
from familiar_engine.providers.embedded.embedding_catalog import embedder_folder
from tests.home import say
from tests.memory.recalling import DM, GARDEN, everything_on_disk, opened
from tests.standins.hub import Hub
from tests.waiting import until

ENGLISH = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@pytest.fixture
def real_model(home, monkeypatch):
    async def folder_of(name):
        with monkeypatch.context() as own_cache:
            own_cache.delenv("FAMILIAR_CACHE")
            folder = embedder_folder(name)
        try:
            if not folder.exists():
                await download_embedder(name, folder, lambda progress: None)
        except HubUnreachableError as error:
            if os.environ.get("CI"):
                raise
            pytest.skip(f"This test needs a real model. {error}")
        return folder

    return folder_of


def choose(home, model):
    home.write("character.toml", f"memory.embedding_model = '{model}'")


async def test_meaning_finds_what_shares_no_word_but_only_for_its_audience(home, real_model):
    choose(home, await real_model(ENGLISH))
    home.write("memory/lore/town.md", "The baker sells rye loaves at dawn.")
    async with opened(home) as past:
        await past.add("I adopted a beagle puppy")
        await past.add("our labrador bit the vet", place=DM)
        await past.remember("Ingrid plays the cello")
        await past.remember("Ingrid plays the violin", Room(DM.id))
        await past.recall.catch_up()

        assert await past.found("Who has a dog?") == ["I adopted a beagle puppy"]
        assert await past.found("musical instruments") == ["Ingrid plays the cello"]
        assert await past.found("where to buy bread") == ["The baker sells rye loaves at dawn."]
        assert await past.found("quarterly tax return") == []

        vectors = home.rows(
            "SELECT vector FROM search_turns UNION SELECT vector FROM search_vectors"
        )
        await past.execute("DELETE FROM turns")
        await past.execute("DELETE FROM memories")
        (home.folder.path / "memory/lore/town.md").unlink()
        await past.engine.mind.library.load(read_only=False)
        await past.recall.purge()
        await past.engine.history.turns.scrub()

        disk = everything_on_disk(home)
        assert [vector in disk for (vector,) in vectors] == [False] * 5
        assert await past.found("Who has a dog?") == []


async def test_a_change_to_a_multilingual_model_mixes_no_vectors(home, real_model):
    choose(home, await real_model(ENGLISH))
    async with opened(home) as past:
        await past.add("I adopted a dog")
        await past.add("The ferry is late again", place=GARDEN)
        await past.remember("Ingrid is allergic to nuts")
        await past.recall.catch_up()
        await past.engine.change_settings(
            {"memory.embedding_model": str(await real_model(MULTILINGUAL))}
        )
        await past.recall.prepare_to_read()
        assert await past.found("puppy") == []

        await past.recall.catch_up()

        assert await past.found("Кто завёл собаку?") == ["I adopted a dog"]
        assert await past.found("坚果过敏") == ["Ingrid is allergic to nuts"]


async def test_it_goes_by_words_until_the_model_is_there_and_if_that_dies(
    home, real_model, monkeypatch
):
    folder = await real_model(ENGLISH)
    choose(home, ENGLISH)
    async with Hub() as hub:
        hub.stand_in(monkeypatch)
        hub.repositories[ENGLISH] = {
            "onnx/model_quantized.onnx": (folder / "model.onnx").read_bytes(),
            "tokenizer.json": (folder / "tokenizer.json").read_bytes(),
        }
        hub.hold()
        async with home.running() as engine:
            recall = engine.mind.recall
            await say(engine, "I adopted a beagle puppy")
            await hub.held.wait()
            assert await recall.find("beagle", None, 1)
            assert not await recall.find("Who has a dog?", None, 1)
            assert "not downloaded yet" in recall.trouble

            hub.release()
            await until(lambda: recall.find("Who has a dog?", None, 1))
            assert recall.trouble == ""

            [worker] = [
                each
                for each in psutil.Process().children()
                if each.cmdline()[-1].endswith("workers.embed")
            ]
            worker.kill()
            await until(lambda: _troubled(recall))


async def _troubled(recall):
    return await recall.find("beagle", None, 1) and "stopped running" in recall.trouble


@pytest.mark.parametrize(
    ("model", "why"),
    [
        ("no/such-model", "has no model named"),
        ("a/chat-model", "not a plain BERT model"),
        ("../nowhere", "neither a Hugging Face repository nor a folder"),
        ("damaged", "It is damaged"),
    ],
)
async def test_a_model_that_cannot_be_had_is_explained(home, monkeypatch, model, why):
    for file in ("model.onnx", "tokenizer.json"):
        monkeypatch.chdir(home.write(f"damaged/{file}", "").parent.parent)
    choose(home, model)
    async with Hub() as hub, opened(home) as past:
        hub.stand_in(monkeypatch)
        hub.unknown.add("no/such-model")
        await past.add("the ferry is late")
        await past.recall.catch_up()

        assert why in past.recall.trouble
        assert await past.found("ferry") == ["the ferry is late"]
