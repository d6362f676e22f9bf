"""Brings a chat log into the history."""

from pathlib import Path

from familiar_engine.config.signatures import check_signature
from familiar_engine.domain.errors import FileError
from familiar_engine.memory.mind import Mind
from familiar_engine.transfer.arrivals import Arrivals
from familiar_engine.transfer.json_lines import read_objects
from familiar_engine.transfer.log_format import LineReader
from familiar_engine.transfer.report import OnProgress, Report


async def import_log(mind: Mind, path: Path, on_progress: OnProgress) -> Report:
    """All of it or none. What is new can be recalled once `recall.catch_up` has run."""
    arrivals = Arrivals(mind.parts, await mind.erasure.past())
    reader = LineReader(
        mind.parts.persona().name, mind.parts.profile.settings.zone, mind.parts.secrets.redact
    )

    def read() -> None:
        arrivals.report.advice += check_signature(path)
        for number, line in read_objects(path, lambda *at: on_progress("Reading", *at)):
            try:
                arrivals.add(reader.entry(line))
            except ValueError as error:
                raise FileError(path, f"line {number}", str(error)) from None
        arrivals.finish()
        arrivals.intake.check_wanted()

    await arrivals.intake.take(read)
    await arrivals.announce(mind)
    return arrivals.report
