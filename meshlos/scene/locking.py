"""One writer at a time for a scene on disk, among threads and processes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from meshlos.errors import MeshlosError

PATIENCE_S = 30.0


@contextmanager
def sole_writer(file: Path) -> Iterator[None]:
    """Hold this from reading a scene to saving it, so that no edit made meanwhile is lost. A killed holder lets go."""
    lock = FileLock(file.with_name(f".{file.name}.lock"), timeout=PATIENCE_S)
    try:
        lock.acquire()
    except Timeout as error:
        raise MeshlosError(f"{file}: another meshlos is still saving it. Try again in a moment.") from error
    except OSError as error:
        raise MeshlosError(
            f"{file}: cannot be changed ({error.strerror}). Copy the scene somewhere writable."
        ) from error
    try:
        yield
    finally:
        lock.release()
