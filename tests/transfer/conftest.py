import json

import pytest

from familiar_engine.running import open_familiar
from familiar_engine.transfer.log_import import import_log


@pytest.fixture
async def idle(bare_home):
    """Wisp as a command opens it."""
    async with open_familiar(bare_home.data, bare_home.folder, "a test", bare_home.clock) as engine:
        yield engine


@pytest.fixture
def bring(idle, tmp_path):
    """Imports these lines, or exactly these bytes."""

    async def run(*lines, into=idle, on_progress=lambda *_: None):
        path = tmp_path / "log.jsonl"
        path.write_bytes(
            b"".join(
                each if isinstance(each, bytes) else f"{json.dumps(each)}\n".encode()
                for each in lines
            )
        )
        return await import_log(into.mind, path, on_progress)

    return run
