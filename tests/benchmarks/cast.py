"""What a large cast costs at the start and for each message: `python -m tests.benchmarks.cast`."""

import time

from familiar_engine.config.folders import DataFolder
from familiar_engine.domain.chat import CONSOLE
from familiar_engine.running import open_familiar
from tests.benchmarks.report import run

SHEET = "".join(f"knows thing {n}\n$if content.includes('ID-{n}'): $respond\n" for n in range(10))


async def measure(scratch):
    data, figures = DataFolder(scratch), {}
    for count in (0, 200):
        folder = data.create(f"cast-{count}")
        folder.entities.mkdir()
        for id in range(1, count + 1):
            (folder.entities / f"{id}-extra.txt").write_text(SHEET.replace("ID", str(id)))
            (folder.entities / f"{id}.toml").write_text(f'bindings = ["channel {id % 50}"]')
        opening = figures[f"opening with {count} entities, CPU ms"] = []
        for _ in range(9):
            began = time.process_time()
            async with open_familiar(data, folder, "a benchmark") as engine:
                opening.append((time.process_time() - began) * 1000)
    began = time.process_time()
    for _ in range(1000):
        engine.cast.bound_in(CONSOLE)
    figures["finding who is bound, CPU µs"] = [(time.process_time() - began) * 1000]
    began = time.process_time()
    assert not any(entity.sheet.problems for entity in engine.cast.entities)
    figures["compiling them all, CPU ms"] = [(time.process_time() - began) * 1000]
    return figures


if __name__ == "__main__":
    run(measure, __doc__)
