import struct

import numpy as np
import pytest

from meshlos.scanning.formats import read_scan
from tests.scanning.formats.exports import FORMS, lines, ply, ply_columns, splat
from tests.scanning.formats.gltf_files import atlas
from tests.scanning.formats.shapes import Shape, area_vectors, assert_same_shape, bumpy_sheet, refusal, saved

SHEET = bumpy_sheet()
HOUSE = {
    name: np.array(values, "f4") for name, values in {"x": [0, 2, 2, 0, 1], "y": [0, 0, 2, 2, 3], "z": [0] * 5}.items()
}


def _with_faces(content, count, body, more=b""):
    faces = b"element face %d\nproperty list uchar int vertex_index\n" % count
    return content.replace(b"end_header", faces + more + b"end_header") + body


@pytest.mark.parametrize("encoding", ["binary_little_endian", "ascii"])
def test_a_cloud_far_from_the_origin_keeps_its_millimetres(encoding, tmp_path):
    far = Shape(SHEET.points + np.array([500_000, 5_400_000, 0]), None, SHEET.colours)
    assert_same_shape(read_scan(saved(tmp_path, ply(ply_columns(far, "f8"), None, encoding))), far)


def test_a_splat_is_a_cloud_whose_error_is_the_size_of_its_splats(tmp_path):
    scan = read_scan(saved(tmp_path, splat(SHEET, radius=0.003)))
    assert (scan.form, scan.faces, scan.normals) == ("Gaussian-splat PLY", None, None)
    assert scan.extra_error == pytest.approx(0.003)
    assert "266 solid splats, of 268" in scan.notes[0]


def test_a_cloud_may_declare_no_faces_and_keeps_its_normals(tmp_path):
    normals = {name: np.full(266, value, "f4") for name, value in {"nx": 0, "ny": 3, "nz": 4}.items()}
    scan = read_scan(saved(tmp_path, ply(ply_columns(SHEET) | normals, np.zeros((0, 3), int))))
    assert scan.faces is None and scan.normals[7] == pytest.approx([0, 0.6, 0.8])


@pytest.mark.parametrize(
    "content",
    [
        ply(ply_columns(SHEET), SHEET.faces) + b"\n",
        ply(ply_columns(SHEET), SHEET.faces, comments=["comment end_header, é", "", "obj_info x"]),
        ply(ply_columns(SHEET), SHEET.faces, "ascii").replace(b"\n", b" \r\n"),
        ply(ply_columns(SHEET), SHEET.faces, "ascii").decode().encode("utf-16"),
        ply(ply_columns(SHEET) | {"red": SHEET.colours[:, 0].astype("f4")}, SHEET.faces),
    ],
    ids=range(5),
)
def test_untidy_ply_reads_the_same(content, tmp_path):
    assert_same_shape(read_scan(saved(tmp_path, content)), SHEET)


def test_faces_that_are_not_triangles_are_read_whole_or_refused(tmp_path):
    quad, triangle = struct.pack("<B4i", 4, 0, 1, 2, 3), struct.pack("<B3i", 3, 3, 2, 4)
    mixed_text = _with_faces(ply(HOUSE, None, "ascii"), 2, b"4 0 1 2 3\n3 3 2 4\n")
    for content, area in ((mixed_text, 5), (_with_faces(ply(HOUSE), 1, quad), 4)):
        scan = read_scan(saved(tmp_path, content))
        assert area_vectors(scan.points, scan.faces)[:, 2].sum() == area
    assert "mixes triangles" in refusal(saved(tmp_path, _with_faces(ply(HOUSE), 2, triangle + quad)))


def test_a_texture_gives_the_colours(tmp_path):
    picture, uv = atlas(SHEET.colours)
    saved(tmp_path, picture, "my paint.png")
    rows = lines("3 %d %d %d 6" + " %f" * 6, SHEET.faces, (uv * [1, -1] + [0, 1])[SHEET.faces].reshape(-1, 6)).encode()
    bare = ply(dict(list(ply_columns(SHEET).items())[:3]), None, "ascii", ["comment TextureFile my paint.png"])
    content = _with_faces(bare, 468, rows, b"property list uchar float texcoord\n")
    assert_same_shape(read_scan(saved(tmp_path, content)), SHEET)


@pytest.mark.parametrize(
    ("element", "advice"), [(b"chunk 1\nproperty float min_x", "splat as plain PLY"), (b"tristrips 1", "strips")]
)
def test_variants_that_are_not_read_are_not_taken_for_clouds(element, advice, tmp_path):
    assert advice in refusal(
        saved(tmp_path, ply(HOUSE).replace(b"end_header", b"element " + element + b"\nend_header"))
    )


def test_a_binary_stl_may_begin_like_a_text_one(tmp_path):
    content = b"solid facet".ljust(80) + FORMS["stl"](SHEET)[80:]
    assert_same_shape(read_scan(saved(tmp_path, content)), SHEET, colours=False)
    assert "should have 468 triangles and has 466" in refusal(saved(tmp_path, content[:-100]))


def test_every_solid_of_a_text_stl_is_read_whatever_its_name(tmp_path):
    halves = [FORMS["stl text"](Shape(SHEET.points, faces, SHEET.colours)) for faces in np.split(SHEET.faces, 2)]
    content = b"\n".join(halves).replace(b"solid", b"solid vertex normal").upper()
    assert_same_shape(read_scan(saved(tmp_path, content)), SHEET, colours=False)
    assert "endsolid" in refusal(saved(tmp_path, content[:-2000]))
