"""Imports litellm off the event loop, once, with its calls home switched off."""

import asyncio
import os
import threading

from familiar_engine.domain.garbage import last_heavy_import

_importing = threading.Lock()
_loaded = threading.Event()


def is_loaded() -> bool:
    return _loaded.is_set()


async def load_litellm() -> None:
    if not is_loaded():
        await asyncio.to_thread(_load)


def _load() -> None:
    with _importing:
        if is_loaded():
            return
        os.environ.update(
            LITELLM_LOCAL_MODEL_COST_MAP="True",
            LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
            LITELLM_OFFLINE_MODE="True",
            LITELLM_MODE="PRODUCTION",  # Otherwise it loads whichever .env it finds.
        )
        with last_heavy_import():
            from familiar_engine.providers import litellm_calls

            litellm_calls.warm_up()
        _loaded.set()
