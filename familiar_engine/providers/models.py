"""Calls the model in a slot: under one limit, with retries and a fallback, all metered."""

import logging
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress

from familiar_engine.config.profile import Profile
from familiar_engine.config.secrets import Secrets
from familiar_engine.config.settings import SlotSettings
from familiar_engine.domain.calls import Call, PromptMessage, Slot, ToolCall, Usage, estimate_tokens
from familiar_engine.domain.ports import Clock, Meter
from familiar_engine.domain.tasks import Tasks
from familiar_engine.domain.text import well_formed
from familiar_engine.providers.embedded_servers import EmbeddedServers
from familiar_engine.providers.failures import ModelError, explain
from familiar_engine.providers.litellm_loader import is_loaded, load_litellm
from familiar_engine.providers.request_limit import RequestLimit
from familiar_engine.providers.requests import Ability as Ability
from familiar_engine.providers.requests import Answer as Answer
from familiar_engine.providers.requests import Request as Request
from familiar_engine.providers.targets import Target, targets_of

log = logging.getLogger(__name__)

LONGEST_WAIT_S = 30
_CANCELLED = "cancelled"
_STAYS_WARM_S = 8
# On a small machine the embedded model reads a long prompt for minutes before its first word.
_EMBEDDED_PATIENCE = 5
# A server that ignores max_tokens is cut off at this many characters for each token allowed.
_MOST_CHARACTERS_PER_TOKEN = 16


class Models:
    def __init__(self, profile: Profile, secrets: Secrets, clock: Clock, meter: Meter) -> None:
        # Each is asked just before a call goes out, and may raise HeldError.
        self.guards: list[Callable[[Request], None]] = []
        self._profile = profile
        self._secrets = secrets
        self._clock = clock
        self._meter = meter
        self._limit = RequestLimit(lambda: profile.settings.llm.max_requests)
        self._embedded = EmbeddedServers()
        self._lacks: dict[str, set[Ability]] = {}
        self._warming = Tasks()
        self._warm_until_s = 0.0
        self._usd_per_token: dict[str, float] = {}

    def targets(self, slot: Slot, instead: str = "") -> list[Target]:
        return targets_of(slot, self._profile, self._secrets, instead)

    def can(self, slot: Slot, ability: Ability, instead: str = "") -> bool:
        """As far as the settings allow, and as is known of the slot's own model."""
        settings = self._profile.settings.llm.main_prose
        allowed = {Ability.TOOLS: settings.tool_calling, Ability.VISION: settings.vision}
        return allowed.get(ability, True) and ability not in self._lacking(
            self.targets(slot, instead)[0]
        )

    async def answer(self, request: Request) -> Answer:
        """Raises ModelError, naming each model and its cause, once all have been given up on."""
        failures: list[str] = []
        targets = self.targets(request.slot, request.overrides.model)
        for target in sorted(targets, key=lambda each: each.model.spelling != request.begun_by):
            if failures:
                request.on_delay(f"trying {target.model.short} instead")
            try:
                return await self._persist(request, target)
            except ModelError as error:
                failures.append(f"{target.model.short}: {error}")
        raise ModelError("; then ".join(failures))

    async def test(self, slot: Slot) -> Answer:
        """One short call to the slot's own model, with no retry or fallback to hide a fault."""
        request = Request(slot, [PromptMessage("user", "Say hello in five words or fewer.")])
        return await self._attempt(request, self.targets(slot)[0])

    async def warm_up(self, opening: Sequence[PromptMessage]) -> None:
        """Loads what replies need. An embedded model also reads the start of every prompt."""
        await load_litellm()
        in_use = (target for slot in Slot for target in self.targets(slot))
        await self._embedded.keep_only({each.model.name for each in in_use if each.is_embedded})
        target = self.targets(Slot.MAIN_PROSE)[0]
        if target.is_embedded:
            settings = self._profile.settings.llm.main_prose.model_copy(update={"max_tokens": 1})
            request = Request(Slot.MAIN_PROSE, opening)
            # Whatever is wrong is reported by the first real call.
            with suppress(ModelError):
                async with aclosing(self._stream(target, settings, request)) as pieces:
                    async for _ in pieces:
                        pass

    def keep_warm(self) -> None:
        """Opens a socket to the main model ahead of need. A cancelled or idle one is gone."""
        target, now = self.targets(Slot.MAIN_PROSE)[0], self._clock.monotonic()
        if is_loaded() and not target.is_embedded and now >= self._warm_until_s:
            from familiar_engine.providers import litellm_calls

            self._warm_until_s = now + _STAYS_WARM_S
            self._warming.start(litellm_calls.connect(target), "Connecting to the model")

    async def unload(self) -> bool:
        """Stops the embedded models, unless a call is under way. Returns whether any ran."""
        return self._limit.is_idle and await self._embedded.keep_only(set())

    async def close(self) -> None:
        await self._warming.cancel()
        await self._embedded.keep_only(set())
        if is_loaded():
            from familiar_engine.providers import litellm_calls

            await litellm_calls.close()

    async def _persist(self, request: Request, target: Target) -> Answer:
        for failed in range(0 if request.optional else self._profile.settings.llm.retries):
            try:
                return await self._attempt(request, target)
            except ModelError as error:
                wait_s = min(2**failed, LONGEST_WAIT_S) if error.wait_s is None else error.wait_s
                if not error.passing or wait_s > LONGEST_WAIT_S:
                    raise
                request.on_delay(f"{error.cause}; trying again in {wait_s:.0f} s")
                await self._clock.sleep(wait_s)
        return await self._attempt(request, target)

    async def _attempt(self, request: Request, target: Target) -> Answer:
        """Asks again without what the model seems to lack, and remembers if that was it."""
        settings, lacking = self._profile.settings.llm.slot(request.slot), self._lacking(target)
        if request.overrides.thinking:
            settings = settings.model_copy(update={"thinking": request.overrides.thinking})
        in_use = {
            Ability.NOT_THINKING: settings.thinking == "off",
            Ability.TOOLS: bool(request.tools),
            Ability.VISION: any(message.pictures for message in request.messages),
        }
        while True:
            if in_use[Ability.NOT_THINKING] and Ability.NOT_THINKING in lacking:
                settings = settings.model_copy(update={"thinking": "auto"})
            try:
                answer = await self._call(request.without(lacking), target, settings)
            except ModelError as error:
                suspects = [each for each in error.may_lack if in_use[each] and each not in lacking]
                if not suspects:
                    raise
                lacking.add(suspects[0])
            else:
                if not request.begun_by:  # It may have refused only another model's calls.
                    self._lacks[target.model.spelling] = lacking
                return answer

    def _lacking(self, target: Target) -> set[Ability]:
        if target.is_embedded:
            return {Ability.TOOLS, Ability.VISION}
        return set(self._lacks.get(target.model.spelling, ()))

    async def _call(self, request: Request, target: Target, settings: SlotSettings) -> Answer:
        if not is_loaded():
            request.on_delay("starting up")
            await load_litellm()
        async with self._limit.turn(request.priority):
            for guard in self.guards:
                guard(request)
            request.on_text("")
            started_at, started = self._clock.now(), self._clock.monotonic()
            text, usage, first_token_ms, failure = "", Usage(), None, _CANCELLED
            tool_calls: list[ToolCall] = []
            try:
                async with aclosing(self._stream(target, settings, request)) as pieces:
                    async for piece in pieces:
                        if isinstance(piece, Usage):
                            usage = piece
                        elif isinstance(piece, ToolCall):
                            tool_calls += [piece] * request.may_call_tools
                        elif piece:
                            first_token_ms = first_token_ms or self._ms_since(started)
                            text += well_formed(piece)
                            request.on_text(text)
                        if len(text) > settings.max_tokens * _MOST_CHARACTERS_PER_TOKEN:
                            break
                if not ((text := request.tidy(text)) or tool_calls or request.may_be_empty):
                    raise _no_words(usage, settings)
                failure = ""
            except ModelError as error:
                log.warning("%s on %s: %s", request.slot, target.model.short, error.cause)
                failure = str(error)
                raise
            finally:
                if failure == _CANCELLED:
                    self._warm_until_s = 0
                    usage = self._estimate(target, request, text)
                elif usage.cost_usd is not None:
                    tokens = (usage.prompt_tokens or 0) + (usage.completion_tokens or 0)
                    self._usd_per_token[target.model.spelling] = usage.cost_usd / max(tokens, 1)
                call = Call(
                    slot=request.slot,
                    model=target.model.spelling,
                    place_id=request.place_id,
                    started_at=started_at,
                    first_token_ms=first_token_ms,
                    total_ms=self._ms_since(started),
                    usage=usage,
                    failure=failure,
                )
                await self._meter.record(call)
        return Answer(text, call, tuple(tool_calls))

    async def _stream(
        self, target: Target, settings: SlotSettings, request: Request
    ) -> AsyncGenerator[str | ToolCall | Usage, None]:
        from familiar_engine.providers import litellm_calls

        patience_s = self._profile.settings.llm.timeout_s
        if target.is_embedded:
            target = await self._embedded.serve(target)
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

    def _estimate(self, target: Target, request: Request, text: str) -> Usage:
        """A cancelled call is billed but never reports. It is priced as the last whole one was."""
        read = sum(estimate_tokens(message.content) for message in request.messages)
        written, price = estimate_tokens(text), self._usd_per_token.get(target.model.spelling)
        return Usage(read, None, written, None if price is None else price * (read + written))

    def _ms_since(self, start: float) -> float:
        return (self._clock.monotonic() - start) * 1000


def _no_words(usage: Usage, settings: SlotSettings) -> ModelError:
    if (usage.completion_tokens or 0) >= settings.max_tokens:
        return ModelError("thinking used up max_tokens; raise that, or lower thinking")
    return ModelError("the answer was empty", passing=True)
