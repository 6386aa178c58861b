"""Using all cores. The heavy libraries release the interpreter's lock, so threads are enough."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_allowed: ContextVar[int | None] = ContextVar("allowed", default=None)


def cores() -> int:
    return _allowed.get() or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


@contextmanager
def at_most(threads: int) -> Iterator[None]:
    """For a caller that shares the machine with others like it."""
    token = _allowed.set(threads)
    try:
        yield
    finally:
        _allowed.reset(token)


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, in order. Work not yet begun is dropped if the caller stops or is interrupted."""
    items = list(items)
    if len(items) < 2 or cores() == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(cores())
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)
