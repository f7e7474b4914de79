"""Bringing scans and photos in a real browser. The captures are simulated, so the truth is known."""

import math

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from meshlos.scene import Base
from meshlos.simulate import Card, Studio, TrueCamera, random_table, scan_of
from meshlos.simulate.figures import draw_figure
from meshlos.simulate.layout import Layout
from tests.browser import browser, open_page  # noqa: F401
from tests.builders import box

SIDE_MM = 609.6
CORNERS = [(0, 0, 0), (SIDE_MM, 0, 0), (SIDE_MM, SIDE_MM, 0), (0, SIDE_MM, 0)]
SHOOTER, TARGET = (130, 300), (480, 320)
WALL = [(300, 220, 0), (300, 400, 0), (300, 220, 70)]
CARDS = [Card(n, place, 20.0 * n, 60.0) for n, place in enumerate([(110, 130), (500, 140), (470, 480), (140, 470)])]
SLANTED = TrueCamera.aimed((200, -330, 720), (305, 280, 0), (1200, 900))
MOST_TAPS = 12


def board(target=TARGET):
    layout, rng = Layout((SIDE_MM, SIDE_MM)), np.random.default_rng(1)
    for place in (SHOOTER, target):
        layout.add_model(draw_figure(rng, "trooper", base=Base(diameter_mm=32)), place, 0, 0)
    return layout.finished().scene.but(terrain=(box("T1", 300, 220, 308, 400, 70, "wall"),))


def in_photo(camera, *points_mm):
    return camera.project(points_mm) + 0.5


def apart_mm(scene):
    return math.dist(*(model.position_mm for model in scene.models))


def on_tops(*places):
    return [(*place, 3.5) for place in places]


@pytest.fixture
def photo(tmp_path):
    return lambda scene, camera, cards=0: Studio(scene, cards=cards).photo(camera).write(tmp_path / "image.jpg")


def test_a_scan_can_be_cancelled_and_then_gives_a_table_with_what_was_assumed(play, server, tmp_path):
    known = random_table(3, (420, 320), pieces=["house"], models=["trooper"] * 2, clutter=0, touching=0, on_terrain=0)
    file = scan_of(known, voxel_mm=2).write(tmp_path / "caf\u00e9 table.glb")
    player = play()
    player.give("Upload a 3D scan", file)
    with player.page.expect_response("**/app/jobs") as started:
        player.press("Measure")
    expect(player.page.get_by_role("progressbar")).to_be_visible()
    with player.page.expect_response(lambda response: response.request.method == "DELETE"):
        player.press("Cancel")
    job = player.page.request.get(f"{server.url}app/jobs/{started.value.json()['id']}").json()
    assert (job["state"], list(server.folder.glob("cafe-*"))) == ("cancelled", [])

    player.give("Upload a 3D scan", file)
    player.press("Measure")
    player.sees("Found 2 models and 1 terrain piece")
    player.sees("metres", ".assumed")
    player.sees("caf\u00e9 table", "h1")
    expect(player.page.locator("image.picture")).to_be_visible()
    player.tap(*(model.position_mm for model in player.saved.models))
    expect(player.page.locator(".ruling")).to_be_visible()


def test_photos_that_cannot_be_measured_are_explained_and_can_be_tried_again(play, tmp_path):
    files = [tmp_path / f"{name}.png" for name in ("red", "green", "blue", "white")]
    for file in files:
        Image.new("RGB", (400, 300), file.stem).save(file)
    player = play()
    player.give("Measure from many photos", *files)
    player.sees("4 photos", "dialog")
    player.press("Measure")
    expect(player.page.get_by_role("alert")).to_contain_text("card")
    expect(player.page.get_by_role("alert")).not_to_contain_text(".uploads")
    expect(player.page.get_by_role("button", name="Try again")).to_be_visible()


def test_a_photo_of_a_board_gives_a_verdict_within_twelve_taps(play, photo):
    player = play()
    player.count_taps()
    player.give("Settle a shot from a photo", photo(board(), SLANTED))
    player.tap(*in_photo(SLANTED, *CORNERS, *on_tops(SHOOTER, TARGET), *WALL))
    player.press("24 \u00d7 24 in")
    expect(player.page.locator(".sight")).to_have_attribute("data-verdict", "blocked")
    assert player.taps + 1 <= MOST_TAPS  # one more picks the file
    assert apart_mm(player.saved) == pytest.approx(math.dist(SHOOTER, TARGET), abs=5)
    assert player.saved.piece("T1").height_mm == pytest.approx(70, abs=6)
    player.press("Photo")
    assert player.page.get_by_alt_text("Photo").evaluate("image => image.decode().then(() => image.naturalWidth)") > 300

    table = player.folder
    player.press("Mark more in the photo")
    player.press("Drop T1")
    player.press("24 \u00d7 24 in")
    expect(player.page.locator(".sight")).to_have_attribute("data-verdict", "clear")
    player.sees("Only what was tapped")
    assert (player.folder, player.saved.terrain) == (table, ())


def test_cards_spare_the_corners_and_a_later_photo_updates_the_figures(play, photo):
    player = play()
    player.count_taps()
    player.give("Settle a shot from a photo", photo(board(), SLANTED, CARDS))
    player.tap(*in_photo(SLANTED, (*SHOOTER, 3.5), (*SHOOTER, 40), (*TARGET, 3.5), (*TARGET, 40), *WALL))
    player.press("Settle the shot")
    expect(player.page.locator(".sight")).to_have_attribute("data-verdict", "blocked")
    assert player.taps + 1 <= MOST_TAPS
    assert apart_mm(player.saved) == pytest.approx(math.dist(SHOOTER, TARGET), abs=5)

    moved = (220, 380)
    later = photo(board(moved), SLANTED, CARDS)
    player.press("Table")
    player.give("Update by taps", later)
    player.choose("Model that has moved", "M2")
    player.tap(*in_photo(SLANTED, (*moved, 3.5)))
    player.press("Update the table")
    player.sees("Tap the shooter")
    assert apart_mm(player.saved) == pytest.approx(math.dist(SHOOTER, moved), abs=5)

    player.press("Table")
    player.give("Update the figures from a photo", photo(board(), SLANTED, CARDS))
    player.sees("The table is up to date", "#toast")
    assert apart_mm(player.saved) == pytest.approx(math.dist(SHOOTER, TARGET), abs=5)


def test_a_snapshot_from_above_is_scaled_by_a_base_aimed_at_under_the_magnifier(play, photo):
    camera = TrueCamera.aimed((305, 305, 480), (305, 305, 0), (1000, 750))
    player = play()
    player.count_taps()
    player.give("Settle a shot from a photo", photo(board(), camera))
    player.press("The corners are not in the photo")
    player.tap(*in_photo(camera, *on_tops(SHOOTER)))
    x, y = SHOOTER
    for edge in in_photo(camera, *on_tops((x, y - 16), (x, y + 16))):
        across, down = player.pixel(edge)
        player.slide(((across + 7, down), (across - 13, down)), lift=False)  # the mark moves about a third as far
        expect(player.page.locator(".loupe")).to_be_visible()
        player.touch("End")
    player.tap(*in_photo(camera, *on_tops(TARGET), (304, 220, 70), (304, 400, 70)))
    player.press("32 mm")
    player.sees("Type the height of the wall T1 first")
    player.type("Height of T1", "7 cm")
    player.press("32 mm")
    expect(player.page.locator(".sight")).to_have_attribute("data-verdict", "blocked")
    assert apart_mm(player.saved) == pytest.approx(math.dist(SHOOTER, TARGET), rel=0.06)
    assert player.taps + 1 <= MOST_TAPS
