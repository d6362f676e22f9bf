"""Decides what to take from a repository, reading only its small files."""

import re
from dataclasses import dataclass

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.providers.embedded.workers.hub import Repository
from familiar_engine.providers.embedded.workers.llama import Llama
from familiar_engine.providers.embedded.workers.safetensors import UnconvertibleError

# Best first for a CPU: about four bits a weight, then larger, then unquantised.
_QUANTISATIONS = (
    *("Q4_K_M", "Q4_K_S", "Q4_0", "IQ4_XS", "Q5_K_M", "Q5_K_S", "Q5_0", "Q6_K", "Q8_0"),
    *("F16", "FP16", "BF16"),
)
_SPLIT = re.compile(r"-\d{5}-of-\d{5}\.gguf$", re.IGNORECASE)
_NOT_A_MODEL = re.compile(r"mmproj|(^|[/.-])imatrix\.gguf$", re.IGNORECASE)
_WEIGHTS = "model.safetensors"
_WEIGHTS_INDEX = "model.safetensors.index.json"
_CHAT_TEMPLATE = "chat_template.jinja"


@dataclass(frozen=True)
class Plan:
    """One ready GGUF, or else safetensors and the model that they make up."""

    files: list[str]
    model: Llama | None = None


def make_plan(repository: Repository, named_file: str | None) -> Plan:
    ggufs = [file for file in repository.files if file.lower().endswith(".gguf")]
    if named_file:
        return Plan([_check_named(repository.name, named_file, ggufs)])
    if whole := [file for file in ggufs if not (_SPLIT.search(file) or _NOT_A_MODEL.search(file))]:
        return Plan([_pick(repository.name, whole)])
    if _WEIGHTS in repository.files or _WEIGHTS_INDEX in repository.files:
        return _plan_conversion(repository)
    if any(map(_SPLIT.search, ggufs)):
        raise _split_model(repository.name)
    raise FamiliarError(
        f"{repository.name} holds neither a GGUF model nor safetensors weights. "
        "Choose a repository with GGUF in its name."
    )


def _check_named(repository: str, file: str, ggufs: list[str]) -> str:
    if file not in ggufs:
        choice = f"Choose one of: {', '.join(ggufs)}." if ggufs else "It holds no GGUF files."
        raise FamiliarError(f"{repository} has no file named {file}. {choice}")
    if _SPLIT.search(file):
        raise _split_model(repository)
    return file


def _pick(repository: str, ggufs: list[str]) -> str:
    for quantisation in _QUANTISATIONS:
        ending = re.compile(rf"(^|[/._-]){quantisation}(\.gguf$|[.-])", re.IGNORECASE)
        if matching := [file for file in ggufs if ending.search(file)]:
            return min(matching, key=len)
    if len(ggufs) == 1:
        return ggufs[0]
    raise FamiliarError(
        f"{repository} holds several models: {', '.join(ggufs)}. "
        f"Name one, as in {repository}/{ggufs[0]}."
    )


def _split_model(repository: str) -> FamiliarError:
    return FamiliarError(
        f"That model of {repository} is split over several files. Choose one in a single file, "
        "or download the parts yourself and give the path of the first."
    )


def _plan_conversion(repository: Repository) -> Plan:
    for file in ("config.json", "tokenizer.json", "tokenizer_config.json"):
        if file not in repository.files:
            raise UnconvertibleError(f"it has no {file}")
    try:
        model = Llama.describe(
            repository.read_json("config.json"),
            repository.read_json("tokenizer.json"),
            repository.read_json("tokenizer_config.json"),
            repository.read_text(_CHAT_TEMPLATE) if _CHAT_TEMPLATE in repository.files else None,
        )
        if _WEIGHTS in repository.files:
            return Plan([_WEIGHTS], model)
        return Plan(sorted({*repository.read_json(_WEIGHTS_INDEX)["weight_map"].values()}), model)
    except (KeyError, ValueError, TypeError, AttributeError) as error:
        raise UnconvertibleError(f"its settings are malformed ({error!r})") from error
