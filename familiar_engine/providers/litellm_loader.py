"""Imports litellm off the event loop, once, with its calls home switched off."""

import asyncio
import gc
import os
import threading

# One frame of the panel makes thousands of objects. At Python's 700 they outlive several
# collections, which then take as long as painting. Much more, and one would delay a frame of audio.
_THRESHOLDS = 4000, 2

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
        # Collecting its many objects would stall the loop, now and at every full collection.
        gc.disable()
        try:
            from familiar_engine.providers import litellm_calls

            litellm_calls.warm_up()
            gc.freeze()
            gc.set_threshold(*_THRESHOLDS)
        finally:
            gc.enable()
        _loaded.set()
