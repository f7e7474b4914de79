"""One or two photos and a few taps to a scene."""
