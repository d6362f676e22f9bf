"""What is wrong with an entity's sheet, given whose it is and who else is in the cast."""

from collections.abc import Iterator

from familiar_engine.cast.cast import Cast
from familiar_engine.cast.entity import Entity
from familiar_engine.config.model_names import ModelName
from familiar_engine.facts import Line, Problem, compile_sheet


def problems_of(cast: Cast, entity: Entity) -> list[Problem]:
    """Parses, so call it in a thread. A line that is sound but will not count gets a warning."""
    problems = entity.sheet.check(ModelName.parse)
    faulty = {each.line for each in problems}
    problems += [
        Problem(line.number, line.column, advice, is_warning=True)
        for line in entity.sheet.lines
        if line.number not in faulty
        for advice in _without_effect(cast, entity, line)
    ]
    return sorted(problems)


def name_for(cast: Cast, entity: Entity, id: int) -> str | None:
    """What `{{entity:ID}}` gives in its sheet."""
    to = cast.by_id(id)
    return to.name if to and cast.may_refer(entity, to) else None


def _without_effect(cast: Cast, entity: Entity, line: Line) -> Iterator[str]:
    if line.directive == "model" and not cast.may_call(entity, line.body):
        yield "this model is not in cast.allowed_models, so only an operator's sheet may name it"
    elif line.directive == "memory" and line.body.lower() == "global":
        if not cast.is_trusted(entity):
            yield "global counts only in an operator's sheet; here it means guild"
    elif entity.sheet.references and "{{" in line.text:
        for id in compile_sheet(line.text).references:
            if not name_for(cast, entity, id):
                yield f"there is no entity {id}" + " that its owner may view" * bool(entity.owner)
