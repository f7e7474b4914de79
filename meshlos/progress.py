"""How long work tells its caller where it has got to."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with a stage in the player's words and the share of the whole job done, 0 to 1. Raising cancels the job."""


def quiet(stage: str, done: float) -> None:
    """Report to nobody."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """A reporter for one step, whose 0 to 1 fills start to end of the whole."""
    return lambda stage, done: progress(stage, start + (end - start) * done)
