import pytest

from meshlos.errors import InputError
from meshlos.rules import Referee
from meshlos.rules.reaction import exchange_of
from tests.builders import box, figure, scene_of
from tests.rules.casebook import system_of

PLACES = {"enemy": (100, 300), "shot-at": (600, 300), "ready": (600, 400), "spent": (600, 500), "hidden": (600, 100)}
SCENE = scene_of(
    *(figure(name.upper(), *at) for name, at in PLACES.items()),
    box("T1", 540, 40, 560, 180, 100),
    units=[
        {"id": name, "side": "red" if name == "enemy" else "Blue", "models": [name.upper()], "traits": traits}
        for name in PLACES
        for traits in [["run-restriction"] if name == "spent" else []]
    ],
)
STEPS = ("trigger", "declarer", "target", "first", "reply", "deferred", "restrict")
MOVED = SCENE.but(models=tuple(m.but(position_mm=(600, 60)) if m.id == "READY" else m for m in SCENE.models))


def exchange(settings=(), facts=None, scene=SCENE, later=None, target="shot-at", **more):
    system = system_of("covering-fire", settings)
    at_resolution = later and Referee(system, later)
    return exchange_of(Referee(system, scene, facts=facts), "enemy", target, at_resolution=at_resolution, **more)


def refusals(found):
    return {c.unit: [refusal.clause.partition(".")[2] for refusal in c.refusals] for c in found.candidates}


def happening(found):
    return tuple(step.clause.partition(".")[2] for step in found.sequence if step.happens)


def test_who_may_react_and_why_the_others_may_not():
    found = exchange()
    assert refusals(found) == {"ready": [], "shot-at": ["declarer"], "spent": ["declarer"], "hidden": ["target"]}
    assert [c.ruling.verdict for c in found.candidates] == ["clear", "clear", "clear", "blocked"]
    assert (happening(found), found.cost) == (STEPS, 1)
    assert found.restrictions == ("shoot-restriction", "run-restriction", "defend-restriction")


@pytest.mark.parametrize("fact", ["cannot-shoot", "shoot-restriction", "run-restriction", "defend-restriction"])
def test_each_restriction_forbids_it(fact):
    assert refusals(exchange(facts={f"ready.{fact}": True}))["ready"] == ["declarer"]


@pytest.mark.parametrize(("points", "refused"), [(0, ["declarer"]), (1, [])])
def test_it_costs_a_command_point(points, refused):
    assert refusals(exchange(facts={"command-points": points}))["ready"] == refused


def test_an_illegal_attack_or_a_reaction_triggers_nothing():
    assert refusals(exchange(target="hidden"))["ready"] == ["trigger"]
    assert refusals(exchange(facts={"enemy.reacting": True}))["ready"] == ["trigger"]
    assert refusals(exchange((("trigger.counter", True),), {"enemy.reacting": True}))["ready"] == []


def test_a_target_that_became_illegal_means_no_shot_and_no_restrictions():
    found = exchange(declare=["ready"], later=MOVED)
    assert (happening(found), found.restrictions) == (("trigger", "declarer", "target", "reply", "deferred"), ())
    assert exchange((("restrict.regardless", True),), declare=["ready"], later=MOVED).restrictions


def test_an_attacker_stopped_by_critical_damage_does_not_reply():
    assert "reply" not in happening(exchange(declare=["ready"], attacker_stopped=True))


@pytest.mark.parametrize("step", STEPS)
def test_each_clause_changes_the_exchange(step):
    def outcome(settings):
        found = exchange(settings, {"enemy.reacting": True})
        return refusals(found), happening(found), found.restrictions

    with_it, without = outcome(()), outcome(((step, False),))
    assert step not in without[1]
    assert (with_it[0] != without[0]) == (step in ("trigger", "declarer", "target"))
    assert (with_it[2] != without[2]) == (step == "restrict")


def test_the_host_supplies_the_rulings():
    assert exchange((("host", "mcp"),)).candidates[-1].ruling.clauses == ("mcp.line",)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"declare": ["ready", "spent"]}, "the limit is 1"),
        ({"declare": ["hidden"]}, "may not react"),
        ({"declare": ["enemy"]}, "not on the side"),
        ({"target": "enemy"}, "on one side"),
        ({"target": "T1"}, "is terrain"),
    ],
)
def test_bad_declarations_are_refused(more, message):
    with pytest.raises(InputError, match=message):
        exchange(**more)
