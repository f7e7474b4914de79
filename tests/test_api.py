import pytest

import meshlos
from tests.builders import box, figure, scene_of

SCENE = scene_of(figure("A", 200, 300), figure("B", 600, 300), box("T1", 398, 100, 402, 500, 39))


def test_every_public_name_resolves_and_no_other():
    assert all(getattr(meshlos, name) for name in meshlos.__all__)
    with pytest.raises(AttributeError):
        meshlos.chekc  # noqa: B018


def test_options_reach_true_sight():
    verdicts = [meshlos.check(SCENE, "A", "B", rules="mcp", sight=sight)[0].true.verdict for sight in ("eye", "any")]
    assert verdicts == ["blocked", "partial"]


def test_a_misspelt_option_gets_a_suggestion():
    with pytest.raises(TypeError, match="Did you mean 'body_only'"):
        meshlos.check(SCENE, "A", "B", rules="mcp", bodyonly=True)


def test_a_misspelt_level_key_is_not_ignored_in_silence():
    scene = SCENE.but(terrain=(SCENE.terrain[0].but(levels={"firefigth": 3}),))
    with pytest.warns(UserWarning, match="Did you mean 'firefight'"):
        meshlos.check(scene, "A", "B", rules="firefight")


@pytest.mark.parametrize(
    ("scene", "rules", "message"), [("table", "mcp", "meshlos.load"), (SCENE, [], "no rule system")]
)
def test_a_question_without_a_scene_or_a_game_is_refused(scene, rules, message):
    with pytest.raises(meshlos.InputError, match=message):
        meshlos.compare(scene, rules=rules)
