"""Fetches the embedded models that a command is about to need."""

from collections.abc import Awaitable, Callable
from functools import partial

from familiar_engine.domain.calls import Slot
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.engine import Engine
from familiar_engine.providers.embedded.catalog import (
    OFFERS,
    is_file_name,
    model_file,
    models_folder,
)
from familiar_engine.providers.embedded.download import Progress, download, download_speech
from familiar_engine.providers.embedded.speech_catalog import SpeechModel
from familiar_engine.providers.speech.choice import recogniser_of, voice_of
from familiar_tui.cli.common import notice
from familiar_tui.cli.work.progress import showing_progress
from familiar_tui.cli.work.typed_lines import ask
from familiar_tui.wording import size


async def prepare_model(engine: Engine) -> None:
    for problem in engine.files.problems:
        notice(problem)
    target = engine.models.targets(Slot.MAIN_PROSE)[0]
    name = target.model.name
    if target.missing_key:
        notice(f"There is no {target.missing_key}, so {target.model.short} stands in.")
    if target.is_embedded and not is_file_name(name) and not model_file(name):
        byte_count = next((offer.download_bytes for offer in OFFERS if offer.name == name), None)
        await _fetch(name, byte_count, partial(download, name))


async def prepare_speech(engine: Engine) -> None:
    for choose in (recogniser_of, voice_of):
        choice = choose(engine.profile, engine.files.secrets)
        if choice.missing_key:
            notice(f"There is no {choice.missing_key}, so {choice.title} stands in.")
        if choice.why_unavailable:
            await fetch_speech_model(choice.embedded)


async def fetch_speech_model(model: SpeechModel) -> None:
    await _fetch(model.title, model.download_bytes, partial(download_speech, model))


async def _fetch(
    name: str,
    byte_count: int | None,
    fetch: Callable[[Callable[[Progress], None]], Awaitable[object]],
) -> None:
    what = f"{name} ({size(byte_count)})" if byte_count else name
    if await ask(f"Download {what}?") is False:
        raise FamiliarError(
            "Not downloaded. Run `familiar` to choose something else in its set-up."
        )
    notice(f"Downloading {what} to {models_folder()}. It is safe to interrupt.")
    with showing_progress() as show:
        # The stage bears the size, which for most models is known only now.
        await fetch(lambda at: show(f"{at.stage.capitalize()} {size(at.total)}", at.done, at.total))
