"""Settling shots, maps and the audit, by touch in a real browser."""

import pytest
from PIL import Image
from playwright.sync_api import expect

from meshlos.scene import edit, save
from tests.browser import LAPTOP, browser, open_page  # noqa: F401
from tests.builders import box, figure, scene_of
from tests.web.serving import Server, skirmish

M1, M2, M3, M4 = (model.position_mm for model in skirmish().models)


def verdicts(player, ruling, sight):
    expect(player.page.locator(".ruling")).to_have_attribute("data-verdict", ruling)
    expect(player.page.locator(".sight")).to_have_attribute("data-verdict", sight)


def loaded_width(image):
    return image.evaluate("image => image.decode().then(() => image.naturalWidth)")


def test_every_shot_takes_two_taps_and_shows_the_ruling_first(play):
    player = play(skirmish())
    player.choose("Game", "mcp")
    player.count_taps()
    player.tap(M1, M2)
    verdicts(player, "blocked", "blocked")
    assert player.taps == 2
    expect(player.page.locator(".verdict").first).to_contain_text("T1")
    expect(player.page.locator(".ruling h2")).to_be_in_viewport(ratio=1)
    expect(player.page.locator(".sight h2")).to_be_in_viewport(ratio=1)
    player.sees("M2 to M1", ".return")

    player.tap(M1, M4)
    verdicts(player, "clear", "clear")
    assert player.taps == 4
    player.sees("Holds by", ".sight")


def test_one_control_switches_the_game_and_a_disagreement_has_its_cause(play):
    player = play(edit.change(skirmish(), "T2", levels={"mcp": 4, "firefight": 1}))
    player.choose("Game", "mcp")
    player.tap(M1, M3)
    verdicts(player, "blocked", "partial")
    player.sees("T2", ".disagreement")
    player.choose("Game", "firefight")
    verdicts(player, "cover", "partial")


def test_the_answer_follows_a_drag_which_is_saved_on_lifting(play):
    player = play(skirmish())
    player.tap(M1, M2)
    verdicts(player, "blocked", "blocked")
    player.drag(M2, (250, 330), lift=False)
    verdicts(player, "clear", "clear")
    assert player.saved.model("M2").position_mm == M2
    player.touch("End")
    player.sees("Moved M2", "#toast")
    assert player.saved.model("M2").position_mm == pytest.approx((250, 330), abs=3)
    player.press("Undo")
    verdicts(player, "blocked", "blocked")


def test_the_views_and_the_saved_proof(play, open_page):  # noqa: F811
    player = play(skirmish())
    player.tap(M1, M3)
    assert loaded_width(player.page.get_by_alt_text("Side")) > 300
    player.press("Shooter\u2019s eye")
    assert loaded_width(player.page.get_by_alt_text("Shooter\u2019s eye")) > 300
    player.press("3D")
    expect(player.page.locator(".solid:not(.stale) canvas")).to_be_visible()

    with player.page.expect_download() as image:
        player.press("Save image")
    assert Image.open(image.value.path()).format == "PNG"
    with player.page.expect_download() as page:
        player.press("Save page")
    page.value.save_as(file := player.folder / page.value.suggested_filename)
    expect(open_page(file.as_uri()).locator("body")).to_contain_text("True sight")


def test_players_record_their_own_finding_on_a_close_call(play):
    things = box("T1", 390, 100, 410, 500, 37.6, "wall"), figure("M1", 200, 300), figure("M2", 600, 300)
    player = play(scene_of(*things, error_mm=2))
    player.tap((200, 300), (600, 300))
    player.sees("Too close to call", ".sight h2")
    player.press("It cannot")
    player.sees("Withdraw our finding", ".sight")
    expect(player.page.locator(".sight")).to_have_attribute("data-verdict", "blocked")
    assert [(f.shooter, f.target, f.seen) for f in player.saved.findings] == [("M1", "M2", False)]


def test_a_map_and_the_audit_are_layers_and_a_suggested_level_can_be_taken(play):
    things = box("T1", 140, 40, 160, 200, 80, levels={"mcp": 1}), figure("M1", 60, 120)
    player = play(scene_of(*things, size_mm=(300, 240)))
    player.choose("Game", "mcp")
    player.press("Maps")
    player.tap((60, 120))
    player.sees("What M1 can see")
    player.sees("Allowed, but hidden", ".legend")
    expect(player.page.locator(".map-layer")).to_be_visible()

    player.press("Audit")
    player.press("Audit this table")
    player.press("Cancel")
    player.choose("Shots to sample", "300")
    player.press("Audit this table")
    expect(player.page.locator(".piece.filled")).to_be_visible()
    player.press("Use 3")
    player.sees("Audit this table")
    assert player.saved.piece("T1").levels == {"mcp": 3}


def test_on_a_network_the_link_with_the_token_is_all_that_a_phone_needs(play, tmp_path):
    save(skirmish(), tmp_path / "own")
    with Server(tmp_path / "data", tmp_path / "own", "--lan") as server:
        player = play(on=server)
        player.sees("Tap the shooter")
        assert "token" in server.url and "token" not in player.page.url
        player.page.reload()
        player.tap(M1, M4)
        verdicts(player, "clear", "clear")
        play(url=player.page.url, expect=["status of 401"]).sees("Scan the QR code")
        player.page.close()


def test_a_fact_that_the_game_needs_is_asked_for_in_the_answer(play):
    player = play(edit.change(edit.turn(skirmish(), "M1", -90), "M1", facts={"altitude": 3}))
    player.choose("Game", "air-clock")
    player.tap(M1, M4)
    verdicts(player, "needs-input", "clear")
    player.type("Target: altitude", "3")
    verdicts(player, "clear", "clear")


def test_a_laptop_does_it_with_mouse_and_keys(play):
    player = play(skirmish(), device=LAPTOP)
    player.page.mouse.click(*player.pixel(M1))
    player.page.get_by_role("button", name="M4").press("Enter")
    verdicts(player, "clear", "clear")
    before = player.pixel(M3)[0] - player.pixel(M4)[0]
    player.page.mouse.wheel(0, -300)
    expect(player.page.get_by_label("Show the whole table")).to_be_visible()
    assert player.pixel(M3)[0] - player.pixel(M4)[0] > 1.5 * before
    player.page.keyboard.press("Escape")
    player.sees("Tap the shooter")
