"""A speech worker's loop: one job at a time, each of which the parent may call off."""

import os
import queue
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NoReturn

from familiar_engine.providers.embedded.workers.parent import Parent

Answers = Iterator[dict[str, str | float]]

# Models this small gain little from more.
THREADS = min(os.cpu_count() or 1, 4)


@dataclass
class Job:
    request: dict[str, Any]
    cancelled: threading.Event = field(default_factory=threading.Event)
    # Called from another thread, to break off native code.
    interrupt: Callable[[], None] = lambda: None


def do_jobs(parent: Parent, perform: Callable[[Job], Answers]) -> NoReturn:
    waiting: queue.SimpleQueue[Job] = queue.SimpleQueue()
    unfinished: dict[int, Job] = {}

    def take(message: dict[str, Any]) -> None:
        if "job" in message:
            new = unfinished[message["job"]] = Job(message)
            waiting.put(new)
        elif unwanted := unfinished.get(message["cancel"]):
            unwanted.cancelled.set()
            unwanted.interrupt()

    parent.on_message = take
    parent.send(ready=True)
    while True:
        job = waiting.get()
        if not job.cancelled.is_set():
            _answer(parent, job, perform)
        del unfinished[job.request["job"]]


def _answer(parent: Parent, job: Job, perform: Callable[[Job], Answers]) -> None:
    number = job.request["job"]
    try:
        for answer in perform(job):
            if job.cancelled.is_set():
                return
            parent.send(job=number, **answer)
    except Exception as error:
        # Only its kind is passed on: the message might quote what was said.
        parent.send(job=number, ended=True, failure=type(error).__name__)
    else:
        parent.send(job=number, ended=True)
