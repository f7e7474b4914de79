"""The errors that meshlos raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class MeshlosError(Exception):
    """Something the user can put right. The message names the file, the cause and the remedy."""


class InputError(MeshlosError, ValueError):
    """A file, name or value that cannot be used as given."""


class CaptureError(InputError):
    """A readable scan or set of photos from which no table can be measured."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The sentence that follows an unknown name: the nearest choice, or else the choices."""
    by_folded = {choice.casefold(): choice for choice in choices}
    wanted = word.strip().casefold()
    scrambled = [choice for choice in by_folded if sorted(choice) == sorted(wanted)]  # short words score low for that
    if close := get_close_matches(wanted, by_folded, n=1, cutoff=0.7) or scrambled:
        return f"Did you mean {by_folded[close[0]]!r}?"
    listed = list(by_folded.values())
    if not listed:
        return "There are none to choose from."
    return f"Choose from {', '.join(listed[:40])}{', ...' if len(listed) > 40 else ''}."
