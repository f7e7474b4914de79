"""Turn a scan file into a scene."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from meshlos.scanning.pipeline import level_file, scan

__all__ = ["level_file", "scan"]


def __getattr__(name: str) -> Any:
    """Lazily, since some formats are decoded in a process that needs only the readers."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("meshlos.scanning.pipeline"), name)
