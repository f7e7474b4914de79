"""Progress bars, warnings and JSON on the terminal."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from meshlos.progress import Progress, quiet


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error, when a person is watching and the work takes a moment."""
    if not sys.stderr.isatty():
        yield quiet
        return
    from tqdm import tqdm

    with tqdm(total=1.0, leave=False, delay=0.3, bar_format="{desc:32.32} {percentage:3.0f}% |{bar}| {elapsed}") as bar:

        def report(stage: str, done: float) -> None:
            bar.set_description_str(stage, refresh=False)
            bar.update(max(0.0, min(done, 1.0) - bar.n))

        yield report


def warn(message: str) -> None:
    click.echo(f"warning: {message}", err=True)


def print_json(document: object) -> None:
    click.echo(json.dumps(document, allow_nan=False))
