import json
import signal

import pytest
from click.testing import CliRunner

from familiar_tui.cli import main


@pytest.fixture
def saved(tmp_path):
    """Saves a document as JSON, or exactly these bytes."""

    def save(content, name="the card.bin"):
        path = tmp_path / "down loads" / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return path

    return save


@pytest.fixture
def familiar(bare_home):
    def run(*arguments):
        environment = {"FAMILIAR_DATA": str(bare_home.data.path)}
        words = list(map(str, arguments))
        return CliRunner().invoke(main, words, env=environment, catch_exceptions=False)

    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)
