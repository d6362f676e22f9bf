"""How each provider is told how hard to think, and what to filter."""

from collections.abc import Mapping
from typing import Any

from familiar_engine.config.model_names import EMBEDDED, OPENROUTER, ModelName
from familiar_engine.config.model_settings import SlotSettings

# Left alone, a small model can repeat one sentence until it runs out of tokens.
_AGAINST_LOOPS = {"repeat_penalty": 1.1, "dry_multiplier": 0.8, "min_p": 0.1}
_GEMINI_BUDGETS = {"low": 1024, "medium": 8192, "high": 24_576, "xhigh": 24_576}
_ANTHROPIC_BUDGETS = {"low": 2048, "medium": 10_000, "high": 32_000, "xhigh": 32_000}
_CATEGORIES = {
    "sexual": "HARM_CATEGORY_SEXUALLY_EXPLICIT",
    "hate": "HARM_CATEGORY_HATE_SPEECH",
    "harassment": "HARM_CATEGORY_HARASSMENT",
    "dangerous": "HARM_CATEGORY_DANGEROUS_CONTENT",
    "civic": "HARM_CATEGORY_CIVIC_INTEGRITY",
}
_THRESHOLDS = {
    "off": "OFF",
    "none": "BLOCK_NONE",
    "low": "BLOCK_LOW_AND_ABOVE",
    "medium": "BLOCK_MEDIUM_AND_ABOVE",
    "high": "BLOCK_ONLY_HIGH",
}


def particulars(model: ModelName, slot: SlotSettings, safety: Mapping[str, str]) -> dict[str, Any]:
    """Arguments for litellm."""
    given: dict[str, Any] = {"temperature": slot.temperature, "max_tokens": slot.max_tokens}
    if model.provider == EMBEDDED:
        return given | {"extra_body": _AGAINST_LOOPS}
    if model.provider == "gemini" and safety:
        given["safety_settings"] = [
            {"category": _CATEGORIES[category], "threshold": _THRESHOLDS[threshold]}
            for category, threshold in safety.items()
        ]
    return given if slot.thinking == "auto" else given | _thinking(model, slot)


def _thinking(model: ModelName, slot: SlotSettings) -> dict[str, Any]:
    level = slot.thinking
    if model.provider == OPENROUTER:
        reasoning = {"enabled": False} if level == "off" else {"effort": level}
        return {"extra_body": {"reasoning": reasoning}}
    # Thinking counts against max_tokens, so each budget is added to it.
    if model.provider == "gemini":
        budget = _GEMINI_BUDGETS.get(level, 0)
        named = {"off": "minimal", "xhigh": "high"}.get(level, level)
        config = (
            {"thinkingBudget": budget} if "gemini-2" in model.name else {"thinkingLevel": named}
        )
        return {"thinkingConfig": config, "max_tokens": slot.max_tokens + budget}
    if model.provider == "anthropic":
        if not (budget := _ANTHROPIC_BUDGETS.get(level, 0)):
            return {}
        thinking = {"type": "enabled", "budget_tokens": budget}
        return {"thinking": thinking, "temperature": 1, "max_tokens": slot.max_tokens + budget}
    if level == "minimal":
        return {}
    return {"reasoning_effort": "none" if level == "off" else level}
