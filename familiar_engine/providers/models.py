"""Gets an answer from the model in a slot, with retries and a fallback."""

from collections.abc import Sequence

from familiar_engine.config.profile import Profile
from familiar_engine.config.secrets import Secrets
from familiar_engine.domain.calls import PromptMessage, Slot
from familiar_engine.domain.ports import Clock, Meter
from familiar_engine.providers.caller import Caller
from familiar_engine.providers.failures import ModelError
from familiar_engine.providers.litellm_loader import load_litellm
from familiar_engine.providers.requests import Ability, Answer, Request
from familiar_engine.providers.targets import Target, targets_of

_LONGEST_WAIT_S = 30


class Models:
    def __init__(self, profile: Profile, secrets: Secrets, clock: Clock, meter: Meter) -> None:
        self._profile = profile
        self._secrets = secrets
        self._clock = clock
        self._caller = Caller(profile, secrets, clock, meter)
        self._lacks: dict[str, set[Ability]] = {}
        self.guards = self._caller.guards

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
        await self._caller.embedded.keep_only({it.model.name for it in in_use if it.is_embedded})
        if (target := self.targets(Slot.MAIN_PROSE)[0]).is_embedded:
            await self._caller.read_ahead(target, opening)

    def keep_warm(self) -> None:
        """Opens a socket to the main model ahead of need. A cancelled or idle one is gone."""
        self._caller.connect(self.targets(Slot.MAIN_PROSE)[0])

    async def unload(self) -> bool:
        """Stops the embedded models, unless a call is under way. Returns whether any ran."""
        return self._caller.limit.is_idle and await self._caller.embedded.keep_only(set())

    async def close(self) -> None:
        await self._caller.close()

    async def _persist(self, request: Request, target: Target) -> Answer:
        for failed in range(0 if request.optional else self._profile.settings.llm.retries):
            try:
                return await self._attempt(request, target)
            except ModelError as error:
                wait_s = min(2**failed, _LONGEST_WAIT_S) if error.wait_s is None else error.wait_s
                if not error.passing or wait_s > _LONGEST_WAIT_S:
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
                answer = await self._caller.call(request.without(lacking), target, settings)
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
