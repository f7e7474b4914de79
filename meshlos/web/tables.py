"""A table that phones are using: its file is the truth, and every change goes through its revision."""

import hashlib
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from meshlos.errors import InputError
from meshlos.scene import Scene, load, save
from meshlos.scene.locking import sole_writer
from meshlos.web.refusals import ConflictError, NotFoundError

UNDO_STEPS = 200
OUTSIDE_CHANGE = "Change made outside the app"


@dataclass(frozen=True)
class Version:
    scene: Scene
    revision: str  # of the file's bytes, so that an edit by any program shows
    latest: str | None = None  # what was last done, in words
    undo: str | None = None
    redo: str | None = None


class OpenTable:
    def __init__(self, file: Path) -> None:
        self.file = file
        self._lock = threading.RLock()
        self._undo: deque[tuple[str, Scene]] = deque(maxlen=UNDO_STEPS)
        self._redo: deque[tuple[str, Scene]] = deque(maxlen=UNDO_STEPS)
        self._version: Version | None = None

    def current(self) -> Version:
        with self._lock:
            # The revision is read first: if a save falls between the two reads, the next call loads again.
            revision = self._revision_on_disk()
            if self._version is None:
                self._version = Version(load(self.file), revision)
            elif self._version.revision != revision:
                scene = self._loaded_whole()
                self._undo.append((OUTSIDE_CHANGE, self._version.scene))
                self._redo.clear()
                self._version = self._described(scene, revision, OUTSIDE_CHANGE)
            return self._version

    def change(self, revision: str, label: str, edit: Callable[[Scene], Scene]) -> Version:
        """The edit is on disk when this returns."""
        with self._lock, sole_writer(self.file):
            before = self._expect(revision)
            if (after := edit(before.scene)) == before.scene:
                return before
            save(after, self.file)
            self._undo.append((label, before.scene))
            self._redo.clear()
            return self._saved(after, label)

    def travel(self, revision: str, verb: Literal["undo", "redo"]) -> Version:
        source, other = (self._undo, self._redo) if verb == "undo" else (self._redo, self._undo)
        with self._lock, sole_writer(self.file):
            before = self._expect(revision)
            if not source:
                raise InputError(f"there is nothing to {verb}.")
            label, scene = source[-1]
            save(scene, self.file)
            source.pop()
            other.append((label, before.scene))
            return self._saved(scene, f"{verb.title()}: {label}")

    def _expect(self, revision: str) -> Version:
        if (version := self.current()).revision != revision:
            latest = f" ({version.latest})" if version.latest else ""
            raise ConflictError(f"someone else changed the table first{latest}, so your change was not made.")
        return version

    def _saved(self, scene: Scene, label: str) -> Version:
        self._version = self._described(scene, self._revision_on_disk(), label)
        return self._version

    def _described(self, scene: Scene, revision: str, latest: str) -> Version:
        return Version(
            scene, revision, latest, *(steps[-1][0] if steps else None for steps in (self._undo, self._redo))
        )

    def _loaded_whole(self) -> Scene:
        """Another program's save may remove an asset between our reading the file and the asset."""
        try:
            return load(self.file)
        except InputError:
            return load(self.file)

    def _revision_on_disk(self) -> str:
        try:
            with self.file.open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()[:16]
        except OSError as error:
            raise NotFoundError(f"{self.file}: cannot be read ({error.strerror}). Was it moved?") from error
