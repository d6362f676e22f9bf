"""One call to one model: under the limit on requests, timed and metered."""

import logging
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field

from familiar_engine.config.model_settings import SlotSettings
from familiar_engine.config.profile import Profile
from familiar_engine.config.secrets import Secrets
from familiar_engine.domain.calls import Call, PromptMessage, Slot, ToolCall, Usage, estimate_tokens
from familiar_engine.domain.ports import Clock, Meter
from familiar_engine.domain.tasks import Tasks
from familiar_engine.domain.text import well_formed
from familiar_engine.providers.embedded_servers import EmbeddedServers
from familiar_engine.providers.failures import ModelError, explain
from familiar_engine.providers.litellm_loader import is_loaded, load_litellm
from familiar_engine.providers.request_limit import RequestLimit
from familiar_engine.providers.requests import Answer, Request
from familiar_engine.providers.targets import Target

log = logging.getLogger(__name__)

_CANCELLED = "cancelled"
_STAYS_WARM_S = 8
# On a small machine the embedded model reads a long prompt for minutes before its first word.
_EMBEDDED_PATIENCE = 5
# A server that ignores max_tokens is cut off at this many characters for each token allowed.
_MOST_CHARACTERS_PER_TOKEN = 16


@dataclass(slots=True)
class _Received:
    """What has come so far. It is metered however the call ends."""

    started_s: float
    text: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    first_token_ms: float | None = None


class Caller:
    def __init__(self, profile: Profile, secrets: Secrets, clock: Clock, meter: Meter) -> None:
        # Each is asked just before a call goes out, and may raise HeldError.
        self.guards: list[Callable[[Request], None]] = []
        self.limit = RequestLimit(lambda: profile.settings.llm.max_requests)
        self.embedded = EmbeddedServers()
        self._profile = profile
        self._secrets = secrets
        self._clock = clock
        self._meter = meter
        self._warming = Tasks()
        self._warm_until_s = 0.0
        self._usd_per_token: dict[str, float] = {}

    async def call(self, request: Request, target: Target, settings: SlotSettings) -> Answer:
        if not is_loaded():
            request.on_delay("starting up")
            await load_litellm()
        async with self.limit.turn(request.priority):
            for guard in self.guards:
                guard(request)
            request.on_text("")
            started_at, received = self._clock.now(), _Received(self._clock.monotonic())
            failure = _CANCELLED
            try:
                await self._receive(request, target, settings, received)
                failure = ""
            except ModelError as error:
                log.warning("%s on %s: %s", request.slot, target.model.short, error.cause)
                failure = str(error)
                raise
            finally:
                if failure == _CANCELLED:
                    self._warm_until_s = 0
                    received.usage = self._estimate(target, request, received.text)
                call = Call(
                    slot=request.slot,
                    model=target.model.spelling,
                    place_id=request.place_id,
                    started_at=started_at,
                    first_token_ms=received.first_token_ms,
                    total_ms=self._ms_since(received.started_s),
                    usage=received.usage,
                    failure=failure,
                )
                await self._meter.record(call)
        return Answer(received.text, call, tuple(received.tool_calls))

    async def read_ahead(self, target: Target, opening: Sequence[PromptMessage]) -> None:
        """Has an embedded model read what every prompt starts with. This is not metered."""
        settings = self._profile.settings.llm.main_prose.model_copy(update={"max_tokens": 1})
        pieces = self._stream(target, settings, Request(Slot.MAIN_PROSE, opening))
        with suppress(ModelError):  # The first real call reports it.
            async with aclosing(pieces):
                async for _ in pieces:
                    pass

    def connect(self, target: Target) -> None:
        now = self._clock.monotonic()
        if is_loaded() and not target.is_embedded and now >= self._warm_until_s:
            from familiar_engine.providers import litellm_calls

            self._warm_until_s = now + _STAYS_WARM_S
            self._warming.start(litellm_calls.connect(target), "Connecting to the model")

    async def close(self) -> None:
        await self._warming.cancel()
        await self.embedded.keep_only(set())
        if is_loaded():
            from familiar_engine.providers import litellm_calls

            await litellm_calls.close()

    async def _receive(
        self, request: Request, target: Target, settings: SlotSettings, received: _Received
    ) -> None:
        async with aclosing(self._stream(target, settings, request)) as pieces:
            async for piece in pieces:
                if isinstance(piece, Usage):
                    received.usage = piece
                    self._note_price(target, piece)
                elif isinstance(piece, ToolCall):
                    received.tool_calls += [piece] * request.may_call_tools
                elif piece:
                    if not received.text:
                        received.first_token_ms = self._ms_since(received.started_s)
                    received.text += well_formed(piece)
                    request.on_text(received.text)
                if len(received.text) > settings.max_tokens * _MOST_CHARACTERS_PER_TOKEN:
                    break
        received.text = request.tidy(received.text)
        if not (received.text or received.tool_calls or request.may_be_empty):
            raise _no_words(received.usage, settings)

    async def _stream(
        self, target: Target, settings: SlotSettings, request: Request
    ) -> AsyncGenerator[str | ToolCall | Usage, None]:
        from familiar_engine.providers import litellm_calls

        patience_s = self._profile.settings.llm.timeout_s
        if target.is_embedded:
            target = await self.embedded.serve(target)
            patience_s *= _EMBEDDED_PATIENCE
        async with aclosing(litellm_calls.stream(target, settings, request)) as pieces:
            while True:
                try:
                    async with self._clock.timeout(patience_s):
                        piece = await anext(pieces, None)
                except TimeoutError:
                    raise ModelError(f"no answer for {patience_s:g} s", passing=True) from None
                except Exception as error:  # litellm's errors share no base of their own.
                    said = self._secrets.redact(str(error))
                    raise explain(error, said, target, self._clock.now()) from None
                if piece is None:
                    return
                yield piece

    def _note_price(self, target: Target, usage: Usage) -> None:
        if usage.cost_usd is not None:
            tokens = (usage.prompt_tokens or 0) + (usage.completion_tokens or 0)
            self._usd_per_token[target.model.spelling] = usage.cost_usd / max(tokens, 1)

    def _estimate(self, target: Target, request: Request, text: str) -> Usage:
        """A cancelled call is billed but never reports. It is priced as the last whole one was."""
        read, written = request.estimated_tokens, estimate_tokens(text)
        price = self._usd_per_token.get(target.model.spelling)
        return Usage(read, None, written, None if price is None else price * (read + written))

    def _ms_since(self, start: float) -> float:
        return (self._clock.monotonic() - start) * 1000


def _no_words(usage: Usage, settings: SlotSettings) -> ModelError:
    if (usage.completion_tokens or 0) >= settings.max_tokens:
        return ModelError("thinking used up max_tokens; raise that, or lower thinking")
    return ModelError("the answer was empty", passing=True)
