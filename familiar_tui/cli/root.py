"""`familiar` itself: the control panel."""

import atexit
import gc
import sys
from typing import Any

import click

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.text import printable
from familiar_tui.cli.common import Selection, selects_familiar


class Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except FamiliarError as error:
            raise click.ClickException(printable(str(error))) from None


@click.group(
    cls=Group, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="familiar")
@selects_familiar
def main(selection: Selection) -> None:
    """A character for your Discord server. With no command, opens the control panel."""
    atexit.register(gc.freeze)  # Or Python would search every library for garbage on its way out.
    if click.get_current_context().invoked_subcommand:
        return
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise FamiliarError("The panel needs a terminal. Without one, use `familiar run`.")
    from familiar_tui.app import FamiliarApp

    app = FamiliarApp(selection.data, selection.named)
    app.run()
    sys.exit(app.return_code)
