"""Why a model call failed, in words for the operator, and whether to try again."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.providers.requests import Ability
from familiar_engine.providers.targets import Target

_WRAPPING = re.compile(r"^(?:[\w.]+(?:Error|Exception|Timeout)\b[:\s-]*)+")
_SIGNS_OF_LACKING = {
    Ability.TOOLS: re.compile(r"\btools?\b|tool[ _]choice|function.call", re.IGNORECASE),
    Ability.VISION: re.compile(r"image|vision|multi.?modal", re.IGNORECASE),
    Ability.NOT_THINKING: re.compile(r"reasoning|thinking", re.IGNORECASE),
}
_LONGEST_DETAIL = 300


class ModelError(FamiliarError):
    """`detail` is the provider's own words. They may quote the prompt, so they are never logged."""

    def __init__(
        self, cause: str, detail: str = "", *, passing: bool = False, wait_s: float | None = None
    ) -> None:
        super().__init__(f"{cause} ({detail})" if detail else cause)
        self.cause = cause
        self.detail = detail
        self.passing = passing
        self.wait_s = wait_s

    @property
    def may_lack(self) -> list[Ability]:
        """What the provider's words suggest that the model cannot do."""
        if self.cause.endswith("HTTP 403"):  # Moderation, which quotes whatever it objects to.
            return []
        return [each for each, sign in _SIGNS_OF_LACKING.items() if sign.search(self.detail)]


def explain(error: Exception, said: str, target: Target, now: datetime) -> ModelError:
    """Reads one of litellm's errors. `said` is its text, with secrets removed."""
    status: int | None = getattr(error, "status_code", None)
    detail = " ".join(_WRAPPING.sub("", said.partition(" Original exception:")[0]).split())
    detail = detail[:_LONGEST_DETAIL]
    wait_s = _retry_after(getattr(error, "litellm_response_headers", None) or {}, now)
    if type(error).__name__ == "MidStreamFallbackError":
        return ModelError("the stream was cut short", detail, passing=True)
    if status == 402 and wait_s is not None:  # OpenRouter's limit on what calls in flight may cost.
        return ModelError("too much is being spent at once", detail, passing=True, wait_s=wait_s)
    # OpenAI reports an empty account as a rate limit.
    if status == 402 or "insufficient_quota" in said or "exceeded your current quota" in said:
        return ModelError("no credit is left; add some or choose another model", detail)
    if status == 401:
        return ModelError(f"the key was refused; check {target.key_name}", detail)
    if status == 404:
        return ModelError("no such model; check its name and address", detail)
    if status == 429:
        return ModelError("rate limited", detail, passing=True, wait_s=wait_s)
    if _never_connected(error):
        return ModelError("its server cannot be reached", detail, passing=True)
    if status and status < 500 and status != 408:
        return ModelError(f"the request was refused with HTTP {status}", detail)
    return ModelError("the provider failed", detail, passing=True, wait_s=wait_s)


def _never_connected(error: BaseException | None) -> bool:
    while error and not isinstance(error, OSError):
        error = error.__cause__ or error.__context__
    return error is not None


def _retry_after(headers: Mapping[str, str], now: datetime) -> float | None:
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    with suppress(ValueError):
        moment = parsedate_to_datetime(value)
        return max(0, (moment.replace(tzinfo=moment.tzinfo or UTC) - now).total_seconds())
    return None
