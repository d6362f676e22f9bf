"""The smallest real chat model, for tests that need one to answer."""

import os

import pytest

from familiar_engine.providers.embedded.download import HubUnreachableError, download

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"


async def ensure_tiny_model():
    """The model's file. The first call downloads 269 MB into the user's cache."""
    try:
        return await download(TINY, lambda progress: None)
    except HubUnreachableError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"This test needs a real model. {error}")
