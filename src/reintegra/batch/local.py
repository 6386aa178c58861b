"""Running tasks on this machine's cores.

They run in processes, because small pictures spend much of their time in Python, and so that a decoder that
crashes, or a picture that exhausts the memory, takes no other file with it.
"""

import logging
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from multiprocessing.connection import Connection

from reintegra.batch.tasks import Outcome, Task
from reintegra.threads import cores

Attempt = Callable[[Task, int], Outcome]  # given a task, and how many threads it may use
Outcomes = Generator[tuple[Task, Outcome], None, None]


def on_this_machine(attempt: Attempt, tasks: Sequence[Task], jobs: int | None) -> Outcomes:
    """Outcomes as they come. A task whose process dies is tried once more at the end, with the memory to itself."""
    died = yield from _in_processes(attempt, tasks, jobs or cores())
    for task in (yield from _in_processes(attempt, died, 1)):
        yield task, Outcome("failed", f"{task.inputs['image']}: its process died twice, perhaps for lack of memory")


def _in_processes(
    attempt: Attempt, tasks: Sequence[Task], count: int
) -> Generator[tuple[Task, Outcome], None, list[Task]]:
    """Returns the tasks whose process died. Each process has a pool of its own, since one death breaks a pool."""
    waiting, died, count = deque(tasks), [], min(count, len(tasks))
    running: dict[Future[Outcome], tuple[Task, ProcessPoolExecutor]] = {}
    context, threads = multiprocessing.get_context("spawn"), max(1, cores() // max(1, count))
    lifeline, held = context.Pipe(duplex=False)

    def start_next(pool: ProcessPoolExecutor | None = None) -> None:
        if waiting:
            pool = pool or pools.enter_context(ProcessPoolExecutor(1, context, _prepare, (lifeline, threads)))
            task = waiting.popleft()
            running[pool.submit(attempt, task, threads)] = task, pool

    with lifeline, ExitStack() as pools, held:
        for _ in range(count):
            start_next()
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                task, pool = running.pop(future)
                if isinstance(future.exception(), BrokenProcessPool):
                    died.append(task)
                    start_next()
                else:
                    start_next(pool)
                    yield task, future.result()
    return died


def _prepare(lifeline: Connection, threads: int) -> None:
    """A worker ends as soon as the command lets go of the lifeline, or is killed."""

    def end_with_the_command() -> None:
        multiprocessing.connection.wait([lifeline])
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.basicConfig(handlers=[logging.NullHandler()])  # decoders log faults, which we report once ourselves
    for library in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):  # none is imported yet
        os.environ.setdefault(library, str(threads))
    threading.Thread(target=end_with_the_command, daemon=True).start()
