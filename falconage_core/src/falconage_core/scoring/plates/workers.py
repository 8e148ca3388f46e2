"""Running tasks here, on this machine's cores or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Generator, Mapping
from concurrent.futures import BrokenExecutor, Future, as_completed
from contextlib import ExitStack
from copy import copy
from functools import partial
from typing import Any

from falconage_core.errors import FalconError, listed
from falconage_core.scoring.plates.task import Finished, Round, Task, score_plate

ATTEMPTS = 3
CONNECT_SECONDS = 10
WORKER_SECONDS = 600
WATCH_SECONDS = 0.5
Done = Generator[tuple[int, Finished], None, None]


def run_tasks(tasks: Mapping[int, Task], round: Round, jobs: int | None, scheduler: Any) -> Done:
    """Yield each task's number with its result, as they finish. `jobs` is a number of cores."""
    if scheduler is not None and tasks:
        return _on_cluster(tasks, round, scheduler)
    if jobs and min(jobs, len(tasks)) > 1:
        return _on_cores(dict(tasks), round, jobs)
    return ((number, score_plate(task, round, jobs)) for number, task in tasks.items())


def _submitted(
    executor: Any, tasks: Mapping[int, Task], round: Any, cores: int
) -> dict[Future[Finished], int]:
    return {executor.submit(score_plate, task, round, cores): n for n, task in tasks.items()}


def _completed(futures: dict[Future[Finished], int]) -> Done:
    for future in as_completed(futures):
        yield futures.pop(future), future.result()


def _follow(parent: int) -> None:
    """In a worker: leave Ctrl-C to the parent, and end when the parent is gone."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(WATCH_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # On Windows a launcher may stand between the two, and an orphan keeps its parent's id.
    if sys.platform != "win32":
        threading.Thread(target=watch, daemon=True).start()


def _on_cores(waiting: dict[int, Task], round: Round, jobs: int) -> Done:
    import loky

    workers = min(jobs, len(waiting))
    deaths: Counter[int] = Counter()
    while waiting:
        # A fork has nothing to import, but is safe only where no other thread may hold a lock.
        alone = sys.platform == "linux" and threading.active_count() == 1
        context = multiprocessing.get_context("fork") if alone else None
        pool = loky.ProcessPoolExecutor(
            workers, context=context, timeout=20, initializer=_follow, initargs=(os.getpid(),)
        )
        try:
            for number, finished in _completed(_submitted(pool, waiting, round, jobs // workers)):
                del waiting[number]
                yield number, finished
        except BrokenExecutor as error:
            deaths[len(waiting)] += 1
            if deaths[len(waiting)] == ATTEMPTS:
                names = listed((task.plate.name for task in waiting.values()), workers)
                raise FalconError(
                    f"Workers died {ATTEMPTS} times on {names}. "
                    "They may be out of memory: lower --jobs."
                ) from error
        finally:
            pool.shutdown(kill_workers=bool(waiting))


def _on_cluster(tasks: Mapping[int, Task], round: Round, scheduler: Any) -> Done:
    try:
        import distributed
    except ImportError as error:
        raise FalconError('A scheduler needs Dask: pip install "dask[distributed]".') from error
    dask: Any = distributed
    with ExitStack() as stack:
        try:
            client = scheduler
            if not isinstance(client, dask.Client):
                client = dask.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
                stack.enter_context(client)
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
            executor = client.get_executor(pure=False)
            stack.callback(executor.shutdown, wait=False)  # cancels what is still waiting
            # Sent once, as a task, which unlike scattered data outlives the worker that held it.
            shared = client.submit(partial(copy, round), pure=False)
            # Dask itself gives a dead worker's tasks to another.
            yield from _completed(_submitted(executor, tasks, shared, cores=1))
        except Exception as error:
            raise FalconError(
                f"The Dask cluster at {scheduler} failed: {type(error).__name__}: {error}. Check "
                "its address, and that its workers have this falconage and see the same files."
            ) from error
