"""A model that is known to have left its place, and not known to be anywhere else.

It keeps its id, unit and corrections. Its error is raised far past any margin, so that no call on it is certain.
"""

from meshlos.scene.things import Model

ADRIFT_MM = 500.0
ADRIFT = "its place is empty in the latest photos, and it was not found elsewhere: move it or remove it"


def is_adrift(model: Model) -> bool:
    return model.error_mm is not None and model.error_mm >= ADRIFT_MM


def set_adrift(model: Model, error_mm: float) -> Model:
    """`error_mm` is what the model had, and gets back when it is placed."""
    return model if is_adrift(model) else model.but(error_mm=ADRIFT_MM + error_mm, doubts=(*model.doubts, ADRIFT))


def anchored(model: Model) -> Model:
    """The model once a capture or a person has said where it is."""
    if model.error_mm is None or not is_adrift(model):
        return model
    doubts = tuple(doubt for doubt in model.doubts if doubt != ADRIFT)
    return model.but(error_mm=round(model.error_mm - ADRIFT_MM, 2), doubts=doubts)
