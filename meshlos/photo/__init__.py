"""From photos, or photos and taps, to a scene."""

from meshlos.photo.jobs import photos

__all__ = ["photos"]
