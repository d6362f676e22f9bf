"""Takes a draft to its final words: runs its tools, recasts it, and records what was sent."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from familiar_engine.context.additions import Scene
from familiar_engine.context.budget import shorten
from familiar_engine.context.last_context import LastContext
from familiar_engine.context.prompt import Prompter
from familiar_engine.conversation.asides import Asides
from familiar_engine.conversation.cast.director import Director
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.conversation.reply.draft import Draft
from familiar_engine.conversation.reply.tidying import SILENT, tidy_reply
from familiar_engine.conversation.tools.rounds import finish_rounds
from familiar_engine.conversation.tools.toolbox import Toolbox
from familiar_engine.domain.calls import Prompt, Slot, ToolCall
from familiar_engine.domain.chat import Place, Turn
from familiar_engine.domain.errors import ChoseSilenceError
from familiar_engine.domain.events import DraftChanged, Events
from familiar_engine.domain.ports import Reply
from familiar_engine.facts import MAX_HISTORY
from familiar_engine.providers.models import Models
from familiar_engine.providers.requests import Ability, Answer, Request

log = logging.getLogger(__name__)

_ASIDE_TOKENS = 60
_REQUEST_LEAVES_S = 0.03


@dataclass(frozen=True, slots=True)
class Writer:
    files: LiveFiles
    director: Director
    prompter: Prompter
    models: Models
    toolbox: Toolbox
    last_context: LastContext
    asides: Asides
    events: Events

    def turns_to_read(self, place: Place) -> int:
        """A sheet may ask for more than the window."""
        size = self.files.profile.settings.providers.history.window_size
        return max(size, MAX_HISTORY) if self.director.has_sheets_in(place) else size

    def scene(self, due: list[Turn], latest: list[Turn]) -> Scene:
        return self.prompter.scene(due, latest, self.director.direct(due, latest))

    def begin(self, scene: Scene) -> Draft:
        has_tools = self.models.can(Slot.MAIN_PROSE, Ability.TOOLS, scene.direction.overrides.model)
        tools = self.toolbox.tools_for(scene) if has_tools else []
        return Draft(scene, tools, self.prompter, self.models, partial(self._tidy, scene))

    async def finish(self, draft: Draft, reply: Reply, on_text: Callable[[str], None]) -> str:
        place_id, publish = reply.place.id, self.events.publish
        draft.on_delay = lambda why: publish(DraftChanged(place_id, "", why, reply.staging))
        draft.follow(on_text)
        tidy, staging = partial(self._tidy, draft.scene), reply.staging
        draft.follow(lambda text: publish(DraftChanged(place_id, tidy(text), "thinking", staging)))
        prompt = await draft.prompt
        recording = asyncio.create_task(self._record_meanwhile(draft, prompt))
        try:
            answer = await draft.answer
        finally:
            await recording
        text, sent = await self._with_tools(draft, reply, answer, prompt)
        # What has been streamed is out already, and a rewrite might mix up the speakers.
        if text and staging.is_solo and not staging.streaming:
            text = await draft.passes.recast(text)
        text = text if staging.is_solo else staging.for_history(staging.split(text))
        if (sent := replace(sent, passes=tuple(draft.passes.account))) != prompt:
            await self.last_context.record(sent)
        if not text:
            why = "acted without a word" if reply.has_run_tools else "chose silence"
            raise ChoseSilenceError(why)
        return text

    async def _record_meanwhile(self, draft: Draft, prompt: Prompt) -> None:
        """Once the request has left, and in time to be on disk before the reply is seen."""
        await asyncio.wait([draft.answer], timeout=_REQUEST_LEAVES_S)
        await self.last_context.record(prompt)

    async def _with_tools(
        self, draft: Draft, reply: Reply, answer: Answer, prompt: Prompt
    ) -> tuple[str, Prompt]:
        """All that was said, and the last prompt that was sent."""
        settings = self.files.profile.settings.tools
        fillers = settings.fillers if answer.tool_calls and prompt.is_spoken else []
        if fillers and answer.text in ("", SILENT):
            answer = replace(answer, text=fillers[reply.answers[-1].id % len(fillers)])
            draft.end_round(answer.text)

        async def ask(request: Request) -> Answer:
            nonlocal prompt
            prompt = replace(prompt, messages=tuple(request.messages))
            return await self.models.answer(request)

        run = partial(self._run, draft, reply)
        said = await finish_rounds(draft.request, answer, settings.max_rounds, run, ask)
        # Some models say the same again once they have a tool's result.
        return "\n\n".join(text for text in dict.fromkeys(said) if text != SILENT), prompt

    async def _run(self, draft: Draft, reply: Reply, call: ToolCall) -> str:
        reply.is_firm = reply.has_run_tools = True
        draft.end_round()
        # A reply that was begun early knew its messages before they were stored.
        scene = replace(draft.scene, window=draft.scene.window.as_stored(reply.answers))
        redact = self.files.secrets.redact
        result = redact(await self.toolbox.run(call, draft.tools, scene))
        asked, got = (shorten(each, _ASIDE_TOKENS) for each in (call.arguments, result))
        self.asides.add(reply.answers[-1], redact(f"{call.name} {asked} → {got}"))
        return result

    def _tidy(self, scene: Scene, text: str) -> str:
        """Among several speakers, a name in front says whose words follow."""
        first, *others = scene.direction.staging.players
        return self.files.secrets.redact(tidy_reply(text, "" if others else first.name))
