"""A model's signed reasoning, which must go back with the results of the tools that it called."""

import json
from typing import Any

from familiar_engine.config.model_names import ModelName

# OpenRouter's name for it, and litellm's for Anthropic's. Gemini's own rides in the call's id.
_FIELDS = ("reasoning_details", "thinking_blocks")
_TEXTS = ("text", "summary", "thinking")


class Reasoning:
    def __init__(self) -> None:
        self._blocks: dict[str, list[dict[str, Any]]] = {}

    def gather(self, delta: object) -> None:
        """A block of text streams in fragments, and its signature comes last."""
        for field in _FIELDS:
            for fragment in map(dict, getattr(delta, field, None) or ()):
                blocks = self._blocks.setdefault(field, [])
                if blocks and _continues(blocks[-1], fragment):
                    for key, value in fragment.items():
                        if value:
                            so_far = (blocks[-1].get(key) or "") if key in _TEXTS else None
                            blocks[-1][key] = value if so_far is None else so_far + value
                else:
                    blocks.append(fragment)

    def sealed(self, model: ModelName) -> str:
        return json.dumps({model.spelling: self._blocks}) if self._blocks else ""


def to_send_back(sealed: str, model: ModelName) -> dict[str, Any]:
    """A fallback model would refuse another's signature."""
    return dict(json.loads(sealed).get(model.spelling, {})) if sealed else {}


def _continues(block: dict[str, Any], fragment: dict[str, Any]) -> bool:
    is_alike = all(block.get(key) == fragment.get(key) for key in ("type", "index"))
    return is_alike and not block.get("signature") and "data" not in fragment
