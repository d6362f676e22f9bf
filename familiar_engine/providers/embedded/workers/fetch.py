"""The worker that downloads a chat model and, if need be, converts it."""

from pathlib import Path

from familiar_engine.providers.embedded.catalog import split_hub_name
from familiar_engine.providers.embedded.workers.convert import convert
from familiar_engine.providers.embedded.workers.hub import Repository
from familiar_engine.providers.embedded.workers.parent import Parent, work
from familiar_engine.providers.embedded.workers.plan import make_plan
from familiar_engine.providers.embedded.workers.safetensors import UnconvertibleError
from familiar_engine.providers.embedded.workers.workshop import Workshop

_ADVICE = (
    "Choose a ready GGUF version of the model; such repositories usually have GGUF in their name."
)
# Q8_0 takes 8.5 bits for each 16 of the source, and nothing we write takes more.
_CONVERTED_SHARE = 0.55


def fetch(parent: Parent) -> None:
    Workshop(parent).make(_build, _ADVICE)


def _build(workshop: Workshop) -> Path:
    repository_name, named_file = split_hub_name(workshop.name)
    repository = Repository(repository_name)
    plan = make_plan(repository, named_file)
    files = workshop.download(repository, plan.files, _CONVERTED_SHARE if plan.model else 0)
    if plan.model is None:
        (ready,) = files
        with ready.open("rb") as content:
            if content.read(4) != b"GGUF":
                raise UnconvertibleError(f"{plan.files[0]} is not really a GGUF file")
        return ready
    converted = workshop.folder / "converted"
    with workshop.converting(files) as on_read:
        convert(plan.model, files, converted, on_read)
    return converted


if __name__ == "__main__":
    work(fetch)
