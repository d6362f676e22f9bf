"""The panel's /greet."""

from functools import partial

from familiar_engine.domain.chat import Place
from familiar_engine.engine import Engine
from familiar_tui.screens.choose import Choose, Option


def greeting_dialog(engine: Engine, place: Place) -> Choose:
    options = [
        Option(f"Greeting {number}", text, partial(engine.greetings.post, place, text))
        for number, text in enumerate(
            engine.greetings.choices(place, engine.settings.operator_name), 1
        )
    ]
    return Choose(f"Post a greeting in {place.label}", options)
