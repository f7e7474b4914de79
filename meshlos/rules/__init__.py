"""A game's clauses applied to a scene."""
