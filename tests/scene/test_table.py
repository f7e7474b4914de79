from meshlos.scene import Capture
from tests.builders import block, box, figure, scene_of, shaped


def test_outlines_have_their_own_errors():
    typed = scene_of(figure("A", 50, 50), box("T1", 100, 100, 150, 150, 40), error_mm=1, capture=Capture(source="scan"))
    scanned = shaped(shaped(typed, "A", block(40, 40, 0, 60, 60, 30)), "T1", block(100, 100, 0, 150, 150, 40))
    model, piece = scanned.model("A"), scanned.piece("T1")
    assert [typed.outline_error_of(thing) for thing in typed.things] == [1, 1]
    assert [scanned.outline_error_of(thing) for thing in (model, model.but(doubts=("?",)), piece)] == [0.5, 1, 2]
