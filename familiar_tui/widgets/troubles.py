"""What is wrong just now, each with its fix."""

from familiar_engine.cast.entity import FAMILIAR
from familiar_engine.domain.calls import Call, Slot
from familiar_engine.domain.errors import FileError
from familiar_engine.engine import Engine
from familiar_engine.providers.embedded_servers import why_unavailable


def troubles_of(engine: Engine, last_reply_call: Call | None) -> list[str]:
    problems = (*engine.files.problems, *engine.cast.problems)
    discord = engine.discord.status.trouble
    at_the_cap = "The spend cap is reached, so messages wait. Raise it in Rhythm (8, c)."
    found = [
        *engine.upkeep.troubles,
        *(_located(engine, problem) for problem in problems),
        *_broken_sheets(engine),
        discord and f"{discord} Then reconnect in set-up (^t).",
        engine.twitch.connection.trouble,
        model_trouble(engine, last_reply_call),
        at_the_cap if engine.rhythm.spend.is_capped else "",
        *(voice_troubles(engine) if engine.calls.call else ()),
    ]
    return list(filter(None, found))


def why_no_model(engine: Engine) -> str:
    return why_unavailable(engine.models.targets(Slot.MAIN_PROSE)[0])


def model_trouble(engine: Engine, last_reply_call: Call | None) -> str:
    if reason := why_no_model(engine):
        return f"No model can answer: {reason}. Choose one in set-up (^t)."
    model, call = engine.models.targets(Slot.MAIN_PROSE)[0].model, last_reply_call
    if call and call.failure and call.model == model.spelling:
        return f"{model.short}: {call.failure.rstrip('.')}. Test or change it in Models (4)."
    return ""


def voice_troubles(engine: Engine) -> list[str]:
    health = engine.discord.calls.health
    line = engine.calls.line
    is_unwell = health and health.trouble and line and line.started.is_set()
    return [*engine.calls.troubles, *([health.trouble] if health and is_unwell else [])]


def _broken_sheets(engine: Engine) -> list[str]:
    """The operator's own that are in play. One may fall silent, with no verdict to say why."""
    found = []
    for entity in engine.cast.entities:
        is_in_play = entity.is_compiled and (entity.id == FAMILIAR or entity.bindings)
        if is_in_play and not entity.details.owner:
            errors = [each for each in entity.sheet.problems if not each.is_warning]
            found += [f"Mend {entity.name}'s sheet in Cast (7): {each}" for each in errors[:1]]
    return found


def _located(engine: Engine, problem: FileError) -> str:
    folder = engine.files.folder.path
    path = problem.path.relative_to(folder) if problem.path.is_relative_to(folder) else problem.path
    return str(FileError(path, problem.where, problem.fix))
