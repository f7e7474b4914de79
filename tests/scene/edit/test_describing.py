import pytest

from meshlos.errors import InputError
from meshlos.scene import Base, edit
from meshlos.scene.edit.typed import parse_base, parse_fact
from meshlos.scene.solids import solid_of
from meshlos.scene.storage import original_of


def test_levels_and_facts_are_added_to_and_zero_is_a_value(village):
    scene = edit.change(village, "T1", levels={"MCP": 3, "firefight": 0}, facts={"Material": "Wood"}, kind=" Ruin ")
    piece = edit.change(scene, "T1", levels={"mcp": None}, name=" Chapel ", traits=["Difficult"] * 2).piece("chapel")
    assert (piece.kind, piece.levels, piece.traits) == ("ruin", {"firefight": 0}, ("difficult",))
    assert piece.facts == {"material": "wood"}


def test_a_declared_height_outranks_the_scan_and_the_eye_follows(scanned):
    scene = edit.change(scanned, "M1", height_mm=60)
    assert (solid_of(scene, scene.model("M1")).vertices_mm[:, 2].max(), scene.model("M1").eye_mm) == (60, 51)
    assert original_of(scene).model("M1").height_mm == 40


def test_declaring_the_facing_leaves_the_figure_and_turning_turns_it(scanned):
    faced, turned = edit.change(scanned, "M1", facing_deg=90), edit.turn(scanned, "M1", 90)
    assert faced.model("M1").facing_deg == turned.model("M1").facing_deg == 90
    assert solid_of(faced, faced.model("M1")).vertices_mm.max(axis=0)[:2] == pytest.approx([150, 412])
    assert solid_of(turned, turned.model("M1")).vertices_mm.max(axis=0)[:2] == pytest.approx([112, 450])


def test_a_block_that_becomes_a_wood_lets_its_models_down(village):
    assert edit.change(village, "T1", kind="wood").model("M2").elevation_mm == 0


def test_confirming_dismisses_doubts(scanned):
    assert edit.confirm(scanned, "T1").piece("T1") == scanned.piece("T1").but(doubts=())


def test_a_model_is_in_one_unit_at_a_time(village):
    scene = edit.form_unit(village, ["m3", "M2"], side="blue", leader="m2")
    assert [(u.id, u.models, u.leader_id) for u in scene.units] == [("red", ("M1",), "M1"), ("U1", ("M3", "M2"), "M2")]
    (unit,) = edit.form_unit(scene, ["M1", "M2", "M3"], id="U1").units
    assert (unit.side, unit.leader, unit.models) == ("blue", "M2", ("M1", "M2", "M3"))


def test_a_finding_can_be_replaced_and_withdrawn(village):
    twice = edit.record_finding(edit.record_finding(village, "M1", "M2", seen=True), "M1", "M2", seen=False)
    assert [finding.seen for finding in twice.findings] == [False]
    assert edit.record_finding(twice, "M1", "M2", seen=None) == village


def test_a_blank_table_can_be_named_resized_and_gridded():
    scene = edit.lay_grid(edit.change_table(edit.blank((900, 600)), name="Club", size_mm=(600, 600)), 50, shape="Hex")
    assert (scene.name, scene.table.size_mm, scene.grid.shape, scene.grid.cell_mm) == ("Club", (600, 600), "hex", 50)
    assert edit.lay_grid(scene, None).grid is None


@pytest.mark.parametrize(
    ("text", "base"),
    [
        ("32", Base(diameter_mm=32)),
        ("round 2.5 cm", Base(diameter_mm=25)),
        ("60 x 35", Base(shape="oval", size_mm=(60, 35))),
        ("Square:1in", Base(shape="square", size_mm=(25.4, 25.4))),
        ("50x25mm rectangle", Base(shape="rectangle", size_mm=(50, 25))),
    ],
)
def test_bases_as_typed(text, base):
    assert parse_base(text) == base


def test_facts_as_typed():
    assert [parse_fact(text) for text in ("Yes", "0", "2.5", "Pistol", "007")] == [True, 0, 2.5, "pistol", "007"]


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda s: edit.change(s, "M1", kind="ruin"), "a model has no 'kind'"),
        (lambda s: edit.change(s, "T1", level={"mcp": 1}), "Did you mean 'levels'"),
        (lambda s: edit.change(s, "M1", height_mm=0), "height_mm"),
        (lambda s: edit.change(s, "M1", eye_mm=90), "above its height"),
        (lambda s: edit.change(s, "M1", name="a\x1b[2J"), "control character"),
        (lambda s: edit.form_unit(s, ["M1"], leader="M2"), "not one of its models"),
        (lambda s: edit.form_unit(s, ["M1"], id="T1"), "used 2 times"),
        (lambda s: edit.form_unit(s, []), "one or more"),
        (lambda s: edit.record_finding(s, "M1", "M1", seen=True), "two models"),
        (lambda s: edit.change_table(s, size_mm=(900, 900)), "sets its scale"),
        (lambda s: edit.blank((0, 5)), "size_mm"),
        (lambda s: parse_base("ovl 60x35"), "Did you mean 'oval'"),
        (lambda s: parse_base("oval 60"), "does not fit"),
    ],
)
def test_a_bad_edit_says_why(scanned, action, message):
    with pytest.raises(InputError, match=message):
        action(scanned)
