"""Plane and solid geometry in millimetres. Nothing here knows about games or scenes."""
