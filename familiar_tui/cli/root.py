"""`familiar` itself: the control panel."""

import atexit
import gc
import io
import sys
from typing import Any

import click

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.garbage import keep_collections_short
from familiar_engine.domain.text import printable
from familiar_tui.cli.common import Selection, selects_familiar


class Group(click.Group):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        """The start of the process."""
        keep_collections_short()
        atexit.register(gc.freeze)  # Or it would search every library for garbage on its way out.
        _use_utf8_in_pipes()
        return super().__call__(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except FamiliarError as error:
            raise click.ClickException(printable(str(error))) from None

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


def _use_utf8_in_pipes() -> None:
    """Windows would use its code page there, and fail at a reply's first emoji."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = None if stream.isatty() else "utf-8"
            if stream is sys.stdin:
                stream.reconfigure(encoding=encoding, errors="strict", newline=None)
            else:
                stream.reconfigure(encoding=encoding, errors="replace")


@click.group(
    cls=Group,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="`familiar COMMAND --help` says more about one.",
)
@click.version_option(package_name="familiar")
@selects_familiar
def main(selection: Selection) -> None:
    """A character for your Discord server. With no command, opens the control panel."""
    if click.get_current_context().invoked_subcommand:
        return
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise FamiliarError("The panel needs a terminal. Without one, use `familiar run`.")
    from familiar_tui.app import FamiliarApp

    app = FamiliarApp(selection.data, selection.named)
    app.run()
    sys.exit(app.return_code)
