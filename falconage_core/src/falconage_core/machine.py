"""The machine's cores and memory, and how much of them a piece of work may take."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from falconage_core.errors import FalconError

In = TypeVar("In")
Out = TypeVar("Out")
# One thread feeds the parsers, and cannot keep more of them busy.
PARSERS = 4
_allowed: ContextVar[int | None] = ContextVar("cores", default=None)


def cores() -> int:
    """Those that this work may use: as `using_cores` says, or else all that the process has."""
    given = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _allowed.get() or given or 1


@contextmanager
def using_cores(count: int | None) -> Iterator[None]:
    token = _allowed.set(count)
    try:
        yield
    finally:
        _allowed.reset(token)


def in_parallel(
    work: Callable[[In], Out], items: Iterable[In], threads: int = PARSERS
) -> Iterator[Out]:
    """`map`, in order and only a few items ahead. pyarrow and numpy let other threads run."""
    if cores() == 1:
        yield from map(work, items)
        return
    threads = min(threads, cores())
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Out]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def memory() -> float:
    """In bytes."""
    if not hasattr(os, "sysconf"):
        return math.inf
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def check_memory(values: int, what: str, share: float = 0.8) -> None:
    """Refuse at once what could only end with the system killing the process."""
    if (needed := 8 * values) > share * (present := memory()):
        raise FalconError(
            f"{what} would take {needed / 2**30:,.1f} GiB of memory, over {share:.0%} of this "
            f"machine's {present / 2**30:,.1f}. Ask for fewer CpGs, or split the samples over "
            "several files."
        )
