"""From photos, or photos and taps, to a scene."""
