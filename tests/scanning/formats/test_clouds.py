import struct

import laspy
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from meshlos.scanning.formats import read_scan
from tests.scanning.formats.exports import UTM, las, las_of, lines, pcd
from tests.scanning.formats.shapes import Z_UP_FROM_Y_UP, assert_same_shape, bumpy_sheet, refusal, saved

SHEET = bumpy_sheet()
UPRIGHT = SHEET.points @ Z_UP_FROM_Y_UP.T
UP = np.tile([0, 1, 0], (266, 1))
SURVEY_FOOT = 1200 / 3937


@pytest.mark.parametrize(
    "content",
    [
        "X,Y,Z,R,G,B\r\n" + lines("%f,%f,%f,%d,%d,%d\r", SHEET.points, SHEET.colours),
        "//R G B Z X Y\n" + lines("%d %d %d %f %f %f", SHEET.colours, SHEET.points[:, [2, 0, 1]]),
        lines("%f;%f;%f;%d;%d;%d", SHEET.points, SHEET.colours).replace(".", ","),
        lines("%f, %f, %f, %f, %f, %f", SHEET.points, SHEET.colours / 255),
        "266\n" + lines("%f %f %f %d %d %d %d", SHEET.points, -np.arange(266), SHEET.colours),
        "y (m),x (m),z (m),r,g,b\n" + lines("%f,%f,%f,%d,%d,%d", SHEET.points[:, [1, 0, 2]], SHEET.colours),
        lines("%d %f %f %f %d %d %d", np.arange(266), SHEET.points, SHEET.colours),
        "# a cloud\n" + lines("%e\t%e\t%e\t%d\t%d\t%d\t255", SHEET.points, SHEET.colours),
        lines("%f %f %f %d %d %d %d %d %d", SHEET.points, UP, SHEET.colours).encode("utf-16"),
        lines("%f %f %f %d %d %d %d %d %d", SHEET.points, SHEET.colours, UP).encode("utf-8-sig"),
    ],
    ids=range(10),
)
def test_rows_of_text_read_the_same_however_they_are_laid_out(content, tmp_path):
    assert_same_shape(read_scan(saved(tmp_path, content)), SHEET)


def test_a_count_at_the_top_is_held_to(tmp_path):
    assert "should have 300 points and has 266" in refusal(saved(tmp_path, "300\n" + lines("%f %f %f", SHEET.points)))


def test_a_pcd_gives_its_viewpoint_only_when_it_is_one_depth_image(tmp_path):
    merged = pcd(SHEET, viewpoint="1 2 3 1 0 0 0")
    assert read_scan(saved(tmp_path, merged)).viewpoint is None
    depth_image = merged.replace(b"WIDTH 266\nHEIGHT 1", b"WIDTH 19\nHEIGHT 14")
    assert read_scan(saved(tmp_path, depth_image + bytes(4096))).viewpoint == (1, 2, 3)


def test_a_las_states_its_unit_only_with_a_coordinate_system(tmp_path):
    for system, stated in ((None, False), (UTM, True)):
        scan = read_scan(saved(tmp_path, las(SHEET, system=system)))
        assert (scan.unit_mm, scan.unit_stated, scan.up, scan.up_stated) == (1000, stated, (0, 0, 1), stated)


def test_feet_become_metres_axis_by_axis(tmp_path):
    in_feet = UTM.replace('UNIT["metre",1]', f'UNIT["US survey foot",{SURVEY_FOOT}]')
    mixed = f'COMPD_CS["a",{in_feet},VERT_CS["b",UNIT["metre",1]]]'
    keys = laspy.VLR(
        "LASF_Projection", 34735, record_data=struct.pack("<12H", 1, 1, 0, 2, 1024, 0, 1, 1, 3076, 0, 1, 9003)
    )
    for units, options in (
        (SURVEY_FOOT, {"system": in_feet}),
        (SURVEY_FOOT, {"records": [keys]}),
        ([SURVEY_FOOT, SURVEY_FOOT, 1], {"system": mixed}),
    ):
        assert_same_shape(read_scan(saved(tmp_path, las_of(UPRIGHT / units, SHEET.colours, **options))), SHEET)


def _from_the_earths_centre(longitude, latitude, height):
    across = 6378137 / np.sqrt(1 - 0.00669438 * np.sin(latitude) ** 2)
    flat = (across + height) * np.cos(latitude)
    return np.c_[flat * np.cos(longitude), flat * np.sin(longitude), (across * 0.99330562 + height) * np.sin(latitude)]


@pytest.mark.parametrize("system", ['GEOGCS["WGS 84",UNIT["degree",0.0174532925199433]]', None, "mercator"])
def test_latitude_and_longitude_become_true_lengths(system, tmp_path):
    places, scales = UPRIGHT * [1e-5, 1e-5, 1] + [13.4, 52.5, 30], (1e-11, 1e-11, 1e-6)
    longitude, latitude = np.radians(places[:, :2]).T
    true_lengths = pdist(_from_the_earths_centre(longitude, latitude, places[:, 2]))
    if system == "mercator":
        places = np.c_[6378137 * longitude, 6378137 * np.arcsinh(np.tan(latitude)), places[:, 2]]
        system, scales = UTM.replace("UTM 33N", "WGS 84 / Pseudo-Mercator"), (1e-6,) * 3
    scan = read_scan(saved(tmp_path, las_of(places, SHEET.colours, system=system, scales=scales)))
    assert pdist(scan.points) == pytest.approx(true_lengths, abs=2e-5)


def test_coarse_rounding_widens_the_error_and_is_said(tmp_path):
    scan = read_scan(saved(tmp_path, las(SHEET, scales=(0.01,) * 3)))
    assert scan.extra_error == pytest.approx((scan.points - UPRIGHT).std(), rel=0.2)
    assert "rounds every point to 10 mm" in scan.warnings[0]
