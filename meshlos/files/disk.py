"""Bounded reads and all-or-nothing writes."""

import errno
import os
import secrets
from pathlib import Path

from meshlos.errors import InputError, MeshlosError

DRAFT_NAME_LETTERS = 50  # leaves room for the draft's ending in any name that is itself legal


def read_bytes(path: Path, *, limit_bytes: int) -> bytes:
    """The whole of an ordinary file that is neither empty nor past the limit."""
    check_readable(path, limit_bytes=limit_bytes)
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check its permissions.") from error


def check_readable(path: Path, *, limit_bytes: int) -> None:
    try:
        size = path.stat().st_size
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file. Check the name and the folder.") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the name and permissions.") from error
    if not path.is_file():
        raise InputError(f"{path}: is a folder or device, not a file. Name the file itself.")
    if size == 0:
        raise InputError(f"{path}: the file is empty. Export or copy it again.")
    if size > limit_bytes:
        raise InputError(
            f"{path}: {size / 1e6:,.0f} MB is past the limit of {limit_bytes / 1e6:,.0f} MB. Make it smaller."
        )


def check_writable(path: Path) -> None:
    """Refuse a place where a file cannot go, or where the rename would replace a pipe or device."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: is a folder or device, not a file. Name the file to write.")
        if file := next((parent for parent in path.parents if parent.is_file()), None):
            raise InputError(f"{path}: cannot be written, since {file} is a file. Choose another folder.")
    except OSError as error:
        raise _unwritable(path, error) from error


def write_atomically(path: Path, content: bytes | str) -> None:
    """After a crash or a full disk, the path holds either the old content or the new."""
    check_writable(path)
    draft = path.with_name(f".{path.name[:DRAFT_NAME_LETTERS]}.{secrets.token_hex(4)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as stream:
                stream.write(content.encode() if isinstance(content, str) else content)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error) from error


def _unwritable(path: Path, error: OSError) -> MeshlosError:
    remedy = "Free some space or choose" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Choose"
    return MeshlosError(f"{path}: cannot be written ({error.strerror}). {remedy} another place.")
