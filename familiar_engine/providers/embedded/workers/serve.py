"""The worker that runs llama.cpp's server."""

import json
import urllib.request
from types import ModuleType

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.providers.embedded.workers.parent import Parent, work

CONTEXT_TOKENS = 8192
# Keeps other channels' prompts ready while the one slot is taken. The default is 8 GiB.
SPARE_PROMPTS_MIB = 512
_LOG_ERRORS_ONLY = 1


def serve(parent: Parent) -> None:
    llama = _import_llama()
    params = llama.CommonParams()
    params.model.path = parent.request["path"]
    params.model_alias = {"embedded"}
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [parent.request["api_key"]]
    params.ui = False
    params.endpoint_slots = False
    params.offline = True
    params.verbosity = _LOG_ERRORS_ONLY
    params.n_ctx = CONTEXT_TOKENS
    params.n_parallel = 1
    params.cache_prompt = True
    params.cache_ram_mib = SPARE_PROMPTS_MIB

    server = llama.Server(params)
    address = server.listening_address
    parent.send(address=address, context_tokens=_context_tokens(address, parent.request["api_key"]))
    parent.wait()


def _import_llama() -> ModuleType:
    try:
        import xllamacpp  # type: ignore[import-untyped]
    except ImportError as error:
        if "libgomp" in str(error):
            raise FamiliarError(
                "The embedded model needs the OpenMP library, libgomp. Install it with "
                "`apt install libgomp1` (Debian, Ubuntu) or `dnf install libgomp` (Fedora)."
            ) from error
        raise FamiliarError(
            f"llama.cpp could not be loaded ({error}). Reinstall the xllamacpp package."
        ) from error
    module: ModuleType = xllamacpp
    return module


def _context_tokens(address: str, api_key: str) -> int:
    """llama.cpp shortens the context to what the model was trained on."""
    request = urllib.request.Request(
        f"{address}/props", headers={"Authorization": f"Bearer {api_key}"}
    )
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with without_proxy.open(request) as response:
        return int(json.load(response)["default_generation_settings"]["n_ctx"])


if __name__ == "__main__":
    work(serve)
