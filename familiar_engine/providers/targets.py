"""From a model's name to where it is called, and with which key."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from familiar_engine.config.model_names import EMBEDDED, ENDPOINT, OPENROUTER, ModelName
from familiar_engine.config.profile import Profile
from familiar_engine.config.secrets import Secrets, variable_name
from familiar_engine.domain.calls import Slot
from familiar_engine.providers.embedded.catalog import is_file_name

OPENROUTER_API_BASE = "https://openrouter.ai/api/v1"
# These run on the operator's own machines, or find cloud credentials by themselves.
_KEYLESS = {
    "ollama",
    "ollama_chat",
    "lm_studio",
    "llamafile",
    "hosted_vllm",
    "bedrock",
    "vertex_ai",
}


@dataclass(frozen=True, slots=True)
class Target:
    model: ModelName
    api_base: str | None = None
    api_key: str | None = field(default=None, repr=False)
    key_name: str = ""
    # Set when the embedded model stands in: the variable whose absence is the cause.
    missing_key: str = ""

    @property
    def is_embedded(self) -> bool:
        return self.model.provider == EMBEDDED


def targets_of(slot: Slot, profile: Profile, secrets: Secrets, instead: str = "") -> list[Target]:
    """The slot's model as it can be called now, or `instead` if it has a key; then a fallback."""
    llm = profile.settings.llm
    spellings = filter(None, (llm.slot(slot).model, llm.slot(slot).fallback_model))
    found = [_resolve(each, secrets, llm.embedded_model, profile.folder.path) for each in spellings]
    if instead:
        other = _resolve(instead, secrets, llm.embedded_model, profile.folder.path)
        found[0] = found[0] if other.missing_key else other
    return found[:1] if found[0].model == found[-1].model else found


def _resolve(spelling: str, secrets: Secrets, embedded_model: str, home: Path) -> Target:
    """`home` is the folder that a model file's relative path starts from."""
    model = ModelName.parse(spelling)
    if model.provider == EMBEDDED:
        if is_file_name(model.name):
            model = replace(model, name=str(home / Path(model.name).expanduser()))
        return Target(model)
    if model.provider == ENDPOINT:
        key_name = endpoint_key_name(model.url)
        return Target(model, model.url, secrets.get(key_name), key_name)
    prefix = variable_name(model.provider)
    key_name = f"{prefix}_API_KEY"
    key = secrets.get(*(["GOOGLE_API_KEY"] if model.provider == "gemini" else []), key_name)
    if not key and model.provider not in _KEYLESS:
        stand_in = _resolve(f"{EMBEDDED}:{embedded_model}", secrets, embedded_model, home)
        return replace(stand_in, missing_key=key_name)
    if model.provider == OPENROUTER:
        return Target(model, openrouter_base(secrets), key, key_name)
    return Target(model, secrets.get(f"{prefix}_API_BASE", f"{prefix}_BASE_URL"), key, key_name)


def openrouter_base(secrets: Secrets) -> str:
    return (secrets.get("OPENROUTER_API_BASE") or OPENROUTER_API_BASE).rstrip("/")


def endpoint_key_name(url: str) -> str:
    """Named after the host and port, so that no other server is offered the key."""
    return f"LLM_KEY_{variable_name(url.partition('://')[2].partition('/')[0])}"
