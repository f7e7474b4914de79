"""Capture a known table, and hold every call and error bar against the truth. The trust benchmark uses this too."""

from dataclasses import astuple, dataclass
from itertools import permutations

import numpy as np
import shapely

from meshlos import scan
from meshlos.geometry.plane import fit_motion, turned
from meshlos.rules import Referee
from meshlos.rules.loading import load_several
from meshlos.sight.answers import SightOptions
from meshlos.sight.sightlines import Sightlines
from meshlos.simulate import scan_of, visible_shares

GAMES = ("mcp", "firefight")
MATCH_MM = 8.0
SLIVER = 0.02  # less than this showing may fairly be called hidden


@dataclass(frozen=True)
class Trust:
    models: int = 0
    found: int = 0
    false: int = 0
    measures: int = 0  # rims, footings and heights
    covered: int = 0  # those within their thing's error_mm of the truth
    short: int = 0  # heights too low, in a scene that warns of melted spears
    calls: int = 0
    certain: int = 0
    share_error: float = 0.0  # summed over calls
    rulings: int = 0  # on the tables where every thing was found as one
    certain_rulings: int = 0
    wrong: tuple[str, ...] = ()  # certain, and contradicted

    def __add__(self, other):
        return Trust(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def __str__(self):
        return (
            f"{self.found} of {self.models} models, {self.false} false; {self.covered / self.measures:.1%} of measures "
            f"within their error ({self.short} heights short, with a warning); "
            f"{self.calls} calls, {self.certain / self.calls:.1%} certain, "
            f"mean visible-share error {self.share_error / self.calls:.3f}; "
            f"{self.rulings} rulings, {self.certain_rulings / max(self.rulings, 1):.1%} certain; "
            f"{len(self.wrong)} certain and wrong"
        )


def trust_of(table, folder, *, cloud=False, **scanning):
    scan_of(table, **scanning).write(folder / "scan.ply", cloud=cloud)
    return trust_in(scan(folder / "scan.ply", units="m"), table.scene)


def trust_in(scene, truth):
    pairs, offsets_mm, motion = _matches(scene, truth)
    # Both eyes at the same height, so that the calls differ only by what was measured.
    known = {mine.id: true.id for mine, true in pairs}
    lookers = [mine.but(eye_mm=true.eye_point_mm[2] - true.elevation_mm) for mine, true in pairs]
    shots = list(permutations(lookers, 2))
    shares = visible_shares(truth, [(known[a.id], known[b.id]) for a, b in shots])
    calls = [
        (a, b, sight, shares[known[a.id], known[b.id]])
        for (a, b), sight in zip(shots, Sightlines(scene).look_all(shots, SightOptions()), strict=True)
    ]
    within = [
        abs(off_mm) <= error_mm
        for (mine, true), offset_mm in zip(pairs, offsets_mm, strict=True)
        for off_mm, error_mm in (
            (offset_mm + _radius_off_mm(mine, true), scene.outline_error_of(mine)),
            (mine.elevation_mm - true.elevation_mm, scene.outline_error_of(mine)),
            (mine.height_mm - true.height_mm, scene.error_of(mine)),
        )
    ]
    rulings = _rulings(scene, truth, known, motion)
    warned = any("Heights may be short" in warning for warning in scene.capture.warnings)
    return Trust(
        len(truth.models),
        len(pairs),
        len(scene.models) - len(pairs),
        len(within),
        sum(within),
        sum(true.height_mm - mine.height_mm > scene.error_of(mine) for mine, true in pairs) if warned else 0,
        len(calls),
        sum(sight.certain for _, _, sight, _ in calls),
        sum(abs(sight.visible - share) for _, _, sight, share in calls),
        len(rulings),
        sum(mine.certain for _, mine, _ in rulings),
        tuple(
            f"{shot}: {mine.verdict} by {mine.margin_mm:.1f} mm ({mine.reason}), but {true.verdict} ({true.reason})"
            for shot, mine, true in rulings
            if mine.certain and mine.verdict != true.verdict
        )
        + tuple(
            f"{a.id} to {b.id}: {sight.verdict} by {sight.margin_mm:.1f} mm at {sight.edge_of}, but {share:.1%} shows"
            for a, b, sight, share in calls
            if sight.certain and (share == 0 if sight.seen else share >= SLIVER)
        ),
    )


def _radius_off_mm(mine, true):
    return (
        abs(mine.base.diameter_mm - true.base.diameter_mm) / 2 if mine.base.shape == true.base.shape == "round" else 0
    )


def _rulings(scene, truth, known, motion):
    """Each game's ruling on the scan and on the truth. Kinds are only proposed, so they are set as a player would."""
    outlines = [shapely.Polygon(turned(piece.footprint_mm, *motion)) for piece in scene.terrain]
    twins = [max(truth.terrain, key=lambda true: (true.outline & outline).area) for outline in outlines]
    is_whole = len(known) == len(scene.models) == len(truth.models)
    if not is_whole or sorted(twin.id for twin in twins) != sorted(piece.id for piece in truth.terrain):
        return []
    scene = scene.but(terrain=tuple(p.but(kind=twin.kind) for p, twin in zip(scene.terrain, twins, strict=True)))
    referees = [(Referee(system, scene), Referee(system, truth)) for system in load_several(GAMES)]
    return [
        (f"{mine.system.id}, {a} to {b}", mine.rule(a, b), true.rule(known[a], known[b], margins=False))
        for mine, true in referees
        for a, b in permutations(known, 2)
    ]


def _matches(scene, truth):
    """Pairs of a found and a true model, under whichever quarter turn of the table pairs most."""
    mine, true = (np.array([model.position_mm for model in s.models]) for s in (scene, truth))

    def nearest(moved):
        gaps_mm = np.linalg.norm(moved[:, None] - true, axis=2)
        rows = np.flatnonzero(gaps_mm.min(axis=1) < MATCH_MM)
        return rows, gaps_mm.argmin(axis=1)[rows]

    middle, true_middle = np.array(scene.table.size_mm) / 2, np.array(truth.table.size_mm) / 2
    rows, columns = max(
        (nearest(turned(mine - middle, turn, true_middle)) for turn in range(0, 360, 90)), key=lambda m: len(m[0])
    )
    motion = fit_motion(mine[rows], true[columns])
    pairs = [(scene.models[row], truth.models[column]) for row, column in zip(rows, columns, strict=True)]
    return pairs, np.linalg.norm(turned(mine[rows], *motion) - true[columns], axis=1), motion
