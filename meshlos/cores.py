"""Work spread over the cores: threads for arrays and rays, and forked processes for plain Python."""

import os
import pickle
import signal
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from meshlos.errors import MeshlosError
from meshlos.progress import Progress, quiet

MOST_PROCESSES = 4  # each builds its own ray structures

Item = TypeVar("Item")
Result = TypeVar("Result")

_sharing = False  # the other cores are busy with the other shares of one job


def core_count() -> int:
    if _sharing:
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_every_core(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """By threads, which is enough where Embree or large numpy calls release the interpreter."""
    if len(items) < 2 or core_count() == 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(core_count()) as pool:
        return list(pool.map(work, items))


def process_count() -> int:
    """How many shares `in_processes` can take. Forking is safe only on Linux, and only before any thread starts."""
    threads = Path("/proc/self/task")
    alone = sys.platform == "linux" and threads.is_dir() and len(list(threads.iterdir())) == 1
    return min(core_count(), MOST_PROCESSES) if alone else 1


def in_processes(work: Callable[[Item, Progress], Result], shares: Sequence[Item], progress: Progress) -> list[Result]:
    """This process does the first share and reports its progress; a fork does each of the others."""
    global _sharing
    if len(shares) == 1:
        return [work(shares[0], progress)]
    with ExitStack() as forks:
        try:
            _sharing = True
            pipes = [_fork(work, share, forks) for share in shares[1:]]
            return [work(shares[0], progress), *map(_received, pipes)]
        finally:
            _sharing = False


def _fork(work: Callable[[Item, Progress], Result], share: Item, forks: ExitStack) -> BinaryIO:
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.close(reading)
            outcome: object
            try:
                outcome = work(share, quiet)
            except Exception as error:  # noqa: BLE001 - raised again in the parent
                outcome = error
            with os.fdopen(writing, "wb") as pipe:
                pipe.write(pickle.dumps(outcome, pickle.HIGHEST_PROTOCOL))
        finally:
            os._exit(0)
    os.close(writing)
    forks.callback(os.waitpid, child, 0)
    forks.callback(os.kill, child, signal.SIGKILL)
    return forks.enter_context(os.fdopen(reading, "rb"))


def _received(pipe: BinaryIO) -> Any:
    try:
        outcome = pickle.load(pipe)
    except (EOFError, pickle.UnpicklingError):
        raise MeshlosError("a second process was stopped before it finished. Free some memory and try again.") from None
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
