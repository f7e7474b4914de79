import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from meshlos.errors import MeshlosError
from meshlos.scene import load, save
from tests.web.conftest import UPLOAD_LIMIT_BYTES
from tests.web.serving import until

TABLE = "/app/tables/field"
BATCH = "/app/uploads/0123456789abcdef"


def send(client, action, *args, revision=None, **fields):
    revision = revision or client.get(TABLE).json()["revision"]
    steps = [{"action": action, "args": args, "fields": fields}]
    return client.post(f"{TABLE}/edits", json={"revision": revision, "label": action, "steps": steps})


def travel(client, way):
    return client.post(f"{TABLE}/{way}", json={"revision": client.get(TABLE).json()["revision"]})


def ask(client, **more):
    question = {"shooter": "M1", "target": "M2", "rules": "mcp", **more}
    return client.get(f"{TABLE}/shot", params={"ask": json.dumps(question)})


@pytest.fixture
def saved(club):
    return lambda: load(club.shelf.folder / "field")


def test_of_edits_made_at_once_on_one_revision_exactly_one_is_kept(client, saved):
    revision = client.get(TABLE).json()["revision"]
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda n: send(client, "change", "M1", revision=revision, name=f"n{n}"), range(6)))
    statuses = [reply.status_code for reply in replies]
    assert sorted(statuses) == [200, 409, 409, 409, 409, 409]
    assert saved().model("M1").name == f"n{statuses.index(200)}"


def test_an_edit_from_the_terminal_is_not_overwritten_and_can_be_undone(client, club, run, saved):
    revision = client.get(TABLE).json()["revision"]
    assert client.get(TABLE, params={"have": revision}).status_code == 204
    assert run("edit", club.shelf.folder / "field", "set", "T1", "--name", "Chapel").exit_code == 0
    refused = send(client, "remove", "M1", revision=revision)
    assert (refused.status_code, "outside the app" in refused.text) == (409, True)
    assert client.post(f"{TABLE}/undo", json={"revision": revision}).status_code == 409
    assert (saved().piece("T1").name, len(saved().models)) == ("Chapel", 4)
    assert travel(client, "undo").json()["scene"]["terrain"][0]["name"] is saved().piece("T1").name is None


def test_undo_brings_back_a_mesh_whose_file_was_cleared_away(client, club, saved):
    send(client, "merge", "T1", "T2")
    merged = saved()
    send(client, "remove", "T1")
    assert list((club.shelf.folder / "field" / "assets").iterdir()) == []
    travel(client, "undo")
    assert saved().assets() == merged.assets() != {}
    assert travel(client, "redo").json()["scene"]["terrain"] == []
    assert "nothing to redo" in travel(client, "redo").text


def test_an_edit_that_cannot_be_saved_is_not_acknowledged(client, monkeypatch):
    def full_disk(scene, path):
        raise MeshlosError("scene.json: cannot be written (No space left on device).")

    before = client.get(TABLE).json()
    monkeypatch.setattr("meshlos.web.tables.save", full_disk)
    assert "No space" in send(client, "remove", "M1").text
    assert client.get(TABLE).json() == before


@pytest.mark.parametrize(
    ("action", "args", "fields", "message"),
    [
        ("blank", [], {}, "not an edit"),
        ("move", [], {}, "missing"),
        ("move", [7], {"by_mm": [1, 1]}, "by their ids"),
        ("form_unit", [5], {}, "by their ids"),
        ("change", ["M1"], {"height_mm": "tall"}, "not a length"),
        ("change", ["M1"], {"levels": 3}, "levels"),
        ("add_model", [[5, 5]], {"mesh": "../../secret.npz"}, "mesh"),
        ("split", ["T1", "across"], {}, "line_mm"),
    ],
)
def test_a_bad_edit_is_refused_in_words(client, action, args, fields, message):
    reply = send(client, action, *args, **fields)
    assert (reply.status_code, message in reply.text) == (422, True)


def test_a_drag_is_answered_without_being_saved(client, saved):
    assert ask(client).json()["ways"][0]["sight"]["verdict"] == "blocked"
    assert ask(client, moving={"model": "M2", "to_mm": [250, 440]}).json()["ways"][0]["sight"]["verdict"] == "clear"
    assert saved().model("M2").position_mm == (680, 460)


@pytest.mark.parametrize(("form", "start"), [("csv", "M1,M2"), ("html", "<html")])
def test_every_shot_can_be_taken_away(client, form, start):
    job = client.post("/app/jobs", json={"kind": "compare", "table": "field", "rules": "mcp", "form": form}).json()
    until(lambda: client.get(f"/app/jobs/{job['id']}").json()["state"] != "running")
    assert start in client.get(f"/app/jobs/{job['id']}").json()["result"]["text"]


def test_a_page_cannot_name_a_rule_file(client, tmp_path):
    (tmp_path / "house.toml").write_text('extends = "mcp"\n')
    assert "there is no game" in ask(client, rules=str(tmp_path / "house.toml")).text


def test_a_broken_table_is_listed_with_its_fault_and_a_removed_one_is_set_aside(client, club):
    (club.shelf.folder / "cut").mkdir()
    (club.shelf.folder / "cut" / "scene.json").write_text('{"version": 1, "tab')
    assert client.delete(TABLE).status_code == 204
    (listed,) = client.get("/app/tables").json()
    assert (listed["id"], "cut off" in listed["fault"]) == ("cut", True)
    assert len(load(club.shelf.folder / ".removed" / "field-1").models) == 4
    assert client.get(TABLE).status_code == 404


@pytest.mark.parametrize(
    "name", ["../../../a.glb", "..\\..\\a.glb", "{outside}", "..", "", "nul.glb", "a\0b", "é" * 400]
)
def test_no_name_writes_outside_the_data_folder(client, club, tmp_path, name):
    name = name.format(outside=tmp_path / "a.glb")
    assert client.put(BATCH, params={"name": name}, content=b"mesh").status_code == 204
    assert client.post("/app/tables", json={"size": "2x2ft", "name": name.replace("\0", "")}).status_code == 200
    (file,) = club.uploads.files(BATCH[-16:])
    assert (file.parent.parent, file.read_bytes()) == (club.shelf.folder / ".uploads", b"mesh")
    assert list(tmp_path.iterdir()) == [club.shelf.folder]
    assert len(list(club.shelf.folder.glob("*/scene.json"))) == 2


def test_an_upload_past_the_stated_limit_is_refused_and_leaves_nothing(client, club):
    assert client.get("/app/start").json()["upload_limit_bytes"] == UPLOAD_LIMIT_BYTES
    over_half = b"x" * (UPLOAD_LIMIT_BYTES // 2 + 1)
    assert client.put(f"{BATCH}?name=a", content=over_half).status_code == 204
    for content in (over_half, iter([over_half])):  # with its length stated, and without
        reply = client.put(f"{BATCH}?name=b", content=content)
        assert (reply.status_code, "0.01 MB" in reply.text) == (413, True)
    assert [file.name for file in (club.shelf.folder / ".uploads").glob("*/*")] == ["a"]
    assert client.put("/app/uploads/elsewhere?name=a", content=b"x").status_code == 422
    club.close()
    assert list((club.shelf.folder / ".uploads").iterdir()) == []


def test_a_file_that_is_no_photo_is_named_as_the_player_knows_it(client):
    client.put(f"{BATCH}?name=notes.jpg", content=b"a shopping list")
    assert client.get(f"{BATCH}/photo").text.startswith("notes.jpg: is not a JPEG")


def test_an_answer_warns_of_a_likely_slip(client, club, saved):
    assert ask(client).json()["warnings"] == []
    save(saved().but(models=tuple(model.but(eye_mm=300) for model in saved().models)), club.shelf.folder / "field")
    assert "above its top" in ask(client).json()["warnings"][0]
