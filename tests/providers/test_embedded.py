import asyncio
import contextlib
import json
import os
import signal
import subprocess
import sys

import aiohttp
import psutil
import pytest

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.providers.embedded.catalog import OFFERS, is_file_name, model_file
from familiar_engine.providers.embedded.download import HubUnreachableError, download
from familiar_engine.providers.embedded.server import EmbeddedServer
from tests.providers.tiny_model import TINY, ensure_tiny_model
from tests.standins.hub import CONTEXT_TOKENS, Hub, safetensors, tiny_repository, tiny_tensors

NAME = "someone/model"
GGUF = b"GGUF" + bytes(1000)
HOST = """
import asyncio, signal, sys, time
from familiar_engine.providers.embedded.server import EmbeddedServer

async def main():
    server = await EmbeddedServer.start(sys.argv[1])
    signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
    print("ready", flush=True)
    time.sleep(60)

asyncio.run(main())
"""


@pytest.fixture
def models(tmp_path, monkeypatch):
    monkeypatch.setenv("FAMILIAR_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "models"


@pytest.fixture
async def hub(models, monkeypatch):
    async with Hub() as hub:
        hub.stand_in(monkeypatch)
        yield hub


@pytest.fixture
async def server():
    await ensure_tiny_model()
    server = await EmbeddedServer.start(TINY)
    yield server
    await server.stop()


def ignore(progress):
    pass


def workers(parent=None):
    found = []
    for child in psutil.Process(parent).children():
        with contextlib.suppress(psutil.NoSuchProcess):
            if "embedded.workers" in " ".join(child.cmdline()):
                found.append(child)
    return found


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def kept(models):
    return sorted(path.name for path in models.rglob("*") if path.suffix != ".lock")


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


async def download_halfway(hub):
    hub.hold()
    seen = []
    task = asyncio.create_task(download(NAME, seen.append))
    await until(lambda: task.done() or (seen and seen[-1].done > seen[-1].total / 3))
    return task


def client(server):
    return aiohttp.ClientSession(headers={"Authorization": f"Bearer {server.api_key}"})


def chat(http, server, text, **options):
    body = {"messages": [{"role": "user", "content": text}], "temperature": 0, "max_tokens": 12}
    return http.post(f"{server.api_base}/chat/completions", json=body | options)


async def ask(server, text, **options):
    async with client(server) as http, chat(http, server, text, **options) as response:
        assert response.status == 200
        return await response.json()


def test_importing_loads_nothing_heavy():
    code = (
        "import sys\n"
        "from familiar_engine.providers.embedded import catalog, download, server\n"
        "assert not {'numpy', 'gguf', 'huggingface_hub', 'xllamacpp'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "name", ["m.gguf", "models/m.GGUF", "./a/b/m.gguf", "/a/b/m.gguf", "~/m", r"C:\m", "C:/a/m"]
)
def test_paths_are_file_names(name):
    assert is_file_name(name)


@pytest.mark.parametrize("name", [OFFERS[0].name, "a/b-GGUF", "a/b/m.gguf", "a/b/q4/m.gguf"])
def test_repositories_are_not_file_names(name):
    assert not is_file_name(name)


async def test_a_file_on_disk_is_used_where_it_is(tmp_path, monkeypatch):
    path = tmp_path / "data" / "models" / "m.gguf"
    path.parent.mkdir(parents=True)
    path.write_bytes(GGUF)
    monkeypatch.chdir(tmp_path)
    assert await download("data/models/m.gguf", ignore) == path


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("", "does not name a model"),
        ("smollm", "does not name a model"),
        ("a/b/../../../m.gguf", "does not name a model"),
        ("a/b/notes.txt", "does not name a model"),
        ("./absent.gguf", "no model file at"),
        ("~nobody-at-all/m.gguf", "no model file at"),
    ],
)
async def test_bad_names_are_explained(hub, name, message):
    assert model_file(name) is None
    with pytest.raises(FamiliarError, match=message):
        await download(name, ignore)
    with pytest.raises(FamiliarError, match=message):
        await EmbeddedServer.start(name)


async def test_safetensors_become_a_model_that_loads_without_the_hub(hub, models):
    with pytest.raises(FamiliarError, match="Download it first"):
        await EmbeddedServer.start(NAME)
    seen = []
    path = await download(NAME, seen.append)

    assert model_file(NAME) == path
    assert kept(models) == [path.name]
    size = len(tiny_repository()["model.safetensors"])
    assert {progress.total for progress in seen} == {size}
    for stage in ("downloading", "converting"):
        done = [progress.done for progress in seen if progress.stage == stage]
        assert done == sorted(done)
        assert (done[0], done[-1]) == (0, size)
        assert len(done) > 5

    hub.requests.clear()
    assert await download(NAME, ignore) == path
    server = await EmbeddedServer.start(NAME)
    await server.stop()
    assert server.context_tokens == CONTEXT_TOKENS
    assert hub.requests == []


async def test_sharded_weights_convert_to_the_same_model(hub):
    files, tensors = tiny_repository(), list(tiny_tensors().items())
    del files["model.safetensors"]
    shards = {"1.safetensors": dict(tensors[:4]), "2.safetensors": dict(tensors[4:])}
    index = {"weight_map": {name: file for file, shard in shards.items() for name in shard}}
    files["model.safetensors.index.json"] = json.dumps(index).encode()
    hub.repositories["a/sharded"] = files | {file: safetensors(s) for file, s in shards.items()}

    sharded, whole = await asyncio.gather(download("a/sharded", ignore), download(NAME, ignore))
    assert sharded.read_bytes() == whole.read_bytes()


async def test_a_cancelled_download_carries_on(hub, models):
    task = await download_halfway(hub)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert workers() == []
    assert model_file(NAME) is None

    hub.release()
    seen = []
    path = await download(NAME, seen.append)
    assert hub.transfers[-1].start == seen[0].done > seen[0].total / 3
    assert kept(models) == [path.name]


async def test_a_killed_download_is_not_joined_to_a_newer_version(hub, models):
    hub.repositories[NAME] = {"m.gguf": GGUF * 1000}
    task = await download_halfway(hub)
    workers()[0].kill()
    with pytest.raises(FamiliarError, match="stopped unexpectedly"):
        await task

    hub.release()
    newer = hub.repositories[NAME]["m.gguf"] = b"GGUF" + b"new" * 400_000
    path = await download(NAME, ignore)
    assert path.read_bytes() == newer
    assert kept(models) == [path.name]


async def test_two_processes_share_one_download(hub):
    first = await download_halfway(hub)
    second = asyncio.create_task(download(NAME, ignore))
    await until(lambda: len(workers()) == 2)
    hub.release()
    assert await first == await second
    assert len(hub.transfers) == 1


@pytest.mark.parametrize(
    ("name", "picked"), [(NAME, "m-Q4_K_M.gguf"), (f"{NAME}/big/m-f16.gguf", "big/m-f16.gguf")]
)
async def test_one_ready_gguf_is_taken(hub, name, picked):
    files = ["big/m-f16.gguf", "m-Q2_K.gguf", "m-Q4_K_M.gguf", "m-Q8_0.gguf", "mmproj-Q4_K_M.gguf"]
    hub.repositories[NAME] = {file: GGUF + file.encode() for file in files}
    path = await download(name, ignore)
    assert path == model_file(name)
    assert path.read_bytes() == GGUF + picked.encode()
    assert [transfer.file for transfer in hub.transfers] == [picked]


REFUSED = {
    "architecture is Qwen2": tiny_repository(config={"architectures": ["Qwen2ForCausalLM"]}),
    "scaled positions": tiny_repository(config={"rope_scaling": {"rope_type": "llama3"}}),
    "its tokenizer": tiny_repository(tokenizer={"pre_tokenizer": {"type": "Metaspace"}}),
    "malformed": tiny_repository() | {"config.json": b"{"},
    "neither a GGUF": {"pytorch_model.bin": b""},
    "split over several": {"m-Q4_0-00001-of-00002.gguf": GGUF},
    "Name one": {"a.gguf": GGUF, "b.gguf": GGUF},
}


async def test_unusable_repositories_are_refused_before_the_weights(hub, models):
    async def refuse(name, message):
        hub.repositories[name] = REFUSED[message]
        with pytest.raises(FamiliarError, match=message):
            await download(name, ignore)

    await asyncio.gather(*(refuse(f"a/{n}", message) for n, message in enumerate(REFUSED)))
    assert hub.transfers == []
    assert kept(models) == []


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"m.gguf": b"<html>"}, "not really a GGUF"),
        (tiny_repository() | {"model.safetensors": b"<html></html>"}, "not valid safetensors"),
    ],
)
async def test_false_weights_are_not_kept(hub, models, files, message):
    hub.repositories[NAME] = files
    with pytest.raises(FamiliarError, match=message):
        await download(NAME, ignore)
    assert kept(models) == []


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("unknown", {NAME}, "no model named someone/model"),
        ("gated", {NAME}, "is gated.*HF_TOKEN"),
        ("claimed_size", 10**16, "GB of disk space.*FAMILIAR_CACHE"),
        ("garbles", True, "arrived damaged"),
    ],
)
async def test_trouble_with_a_download_is_explained(hub, setting, value, message):
    setattr(hub, setting, value)
    with pytest.raises(FamiliarError, match=message):
        await download(NAME, ignore)
    assert model_file(NAME) is None


async def test_an_unwritable_cache_is_explained(hub, models):
    models.parent.write_text("a file where the folder should be")
    with pytest.raises(FamiliarError, match=r"Could not save.*FAMILIAR_CACHE"):
        await download(NAME, ignore)


async def test_no_network_is_explained(models, monkeypatch):
    async with Hub() as closed:
        monkeypatch.setenv("HF_ENDPOINT", closed.url)
    with pytest.raises(HubUnreachableError, match="Check the connection"):
        await download(NAME, ignore)


async def test_a_real_model_answers_and_reuses_its_prompt(server):
    question = "What is the capital of France?"
    assert "Paris" in (await ask(server, question))["choices"][0]["message"]["content"]
    assert (await ask(server, f"{question} And of Spain?"))["timings"]["cache_n"] > 20
    assert server.context_tokens == 8192


async def test_the_server_is_private(monkeypatch):
    await ensure_tiny_model()
    monkeypatch.setenv("DISCORD_BOT", "marked-token")
    server = await EmbeddedServer.start(TINY)
    try:
        (worker,) = workers()
        shown = str([worker.cmdline(), worker.environ()])
        assert "marked-token" not in shown
        assert server.api_key not in shown
        assert server.api_base.startswith("http://127.0.0.1:")
        async with aiohttp.ClientSession() as http, chat(http, server, "Hello") as response:
            assert response.status == 401
    finally:
        await server.stop()


@pytest.mark.parametrize("stream", [True, False])
async def test_hanging_up_frees_the_only_slot(server, stream):
    (worker,) = workers()
    idle_s = worker.cpu_times().user

    async def listen():
        endless = {"stream": stream, "ignore_eos": True, "max_tokens": 8000}
        async with client(server) as http, chat(http, server, "Count.", **endless) as response:
            await response.read()

    listening = asyncio.create_task(listen())
    await until(lambda: worker.cpu_times().user > idle_s + 0.5)
    assert listening.cancel()
    await asyncio.wait([listening])
    # The abandoned reply would have taken minutes.
    async with asyncio.timeout(20):
        await ask(server, "Hello", max_tokens=1)


async def test_stop_leaves_no_process(server):
    (worker,) = workers()
    assert server.running
    await server.stop()
    assert not server.running
    assert not worker.is_running()


async def test_a_crash_is_noticed(server):
    workers()[0].kill()
    await until(lambda: not server.running)


async def test_a_cancelled_start_leaves_no_process():
    await ensure_tiny_model()
    starting = asyncio.create_task(EmbeddedServer.start(TINY))
    await until(workers)
    (worker,) = workers()
    starting.cancel()
    with pytest.raises(asyncio.CancelledError):
        await starting
    assert not worker.is_running()


@pytest.mark.skipif(sys.platform == "win32", reason="uses process groups")
async def test_the_server_survives_ctrl_c_but_not_its_parent():
    await ensure_tiny_model()
    host = await asyncio.create_subprocess_exec(
        sys.executable, "-c", HOST, TINY, stdout=subprocess.PIPE, start_new_session=True
    )
    try:
        assert await host.stdout.readline() == b"ready\n"
        (worker,) = workers(host.pid)
        os.killpg(host.pid, signal.SIGINT)
        assert await host.stdout.readline() == b"interrupted\n"
        assert os.getpgid(worker.pid) != host.pid
        assert not is_gone(worker)
    finally:
        host.kill()
        await host.wait()
    await until(lambda: is_gone(worker))


async def test_a_damaged_file_is_explained_and_prints_nothing(tmp_path, capfd):
    path = tmp_path / "cut.gguf"
    with (await ensure_tiny_model()).open("rb") as whole:
        path.write_bytes(whole.read(5_000_000))
    with pytest.raises(FamiliarError, match=r"cut\.gguf \(.*bounds.*download it again"):
        await EmbeddedServer.start(str(path))
    assert workers() == []
    assert capfd.readouterr() == ("", "")


async def test_a_missing_libgomp_is_explained(tmp_path, monkeypatch):
    failure = "libgomp.so.1: cannot open shared object file: No such file or directory"
    (tmp_path / "xllamacpp.py").write_text(f"raise ImportError({failure!r})")
    (tmp_path / "m.gguf").write_bytes(GGUF)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(FamiliarError, match="apt install libgomp1"):
        await EmbeddedServer.start(str(tmp_path / "m.gguf"))
