"""Speed as ratios to baselines measured in the same run. Close other programs first.

    python benchmarks/speed.py [--tables DIR] [--repeats N] [jobs rays scale photos]

DIR holds the reference captures and their baseline.py. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from meshlos.cores import core_count, on_every_core
from meshlos.geometry.mesh import join
from meshlos.geometry.rays import RayScene
from meshlos.scene import load
from meshlos.scene.solids import solid_of

MESHLOS = Path(sys.executable).with_name("meshlos")
BULK_RAYS = 4_000_000
MAKE_LARGE = """
import sys
from meshlos.simulate import random_table, scan_of
size_mm, pieces, models = {"small": ((578, 385), 4, 30), "large": ((1829, 1219), 40, 300)}[sys.argv[1]]
scan = scan_of(random_table(1, size_mm, pieces=pieces, models=models, touching=0.2), voxel_mm=1.5)
scan.write(sys.argv[2])
print(len(scan.faces))
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_gb: float
    output: str


class Race:
    def __init__(self, tables: Path, scratch: Path, repeats: int) -> None:
        self.tables, self.scratch, self.repeats, self.missed = tables, scratch, repeats, 0

    def run(self, *command: object, repeats: int | None = None) -> Run:
        """A whole process; the quickest of several, since noise only ever adds time."""
        return min((_timed(command) for _ in range(repeats or self.repeats)), key=lambda run: run.seconds)

    def baseline(self, name: str, case: str, repeats: int | None = None) -> Run:
        run = self.run(sys.executable, self.tables / "baseline.py", name, self.tables / case, repeats=repeats)
        print(f"baseline {name}: {run.seconds:.2f} s ({run.output.strip().splitlines()[-1]})")
        return run

    def hold(self, what: str, value: float, limit: float, detail: str = "", *, at_least: bool = False) -> None:
        met = value >= limit if at_least else value <= limit
        self.missed += not met
        print(
            f"  {what:44}{value:7.2f}  {'>=' if at_least else '<='} {limit:<6.3g}{'' if met else 'MISSED '}{detail}",
            flush=True,
        )

    def against(self, what: str, run: Run, baseline: Run, limit: float) -> None:
        self.hold(what, run.seconds / baseline.seconds, limit, f"{run.seconds:.2f} s, {run.peak_gb:.2f} GB")

    def town(self) -> Path:
        if not (folder := self.scratch / "town").exists():
            self.run(MESHLOS, "scan", self.tables / "town/scan.glb", "-o", folder, repeats=1)
        return folder


def _timed(command: tuple[object, ...]) -> Run:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, status
        output.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
        return Run(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, output.read())


def jobs(race: Race) -> None:
    segment = race.baseline("segment", "town")
    scan = race.run(MESHLOS, "scan", race.tables / "town/scan.glb", "-o", race.scratch / "town")
    race.against("scan / segment", scan, segment, 1.5)
    race.hold("scan, GB", scan.peak_gb, 1)
    sight, town = race.baseline("sight", "town"), race.town()
    for game in ("mcp", "firefight"):
        for arguments, limit in (
            (("compare", town), 0.75),
            (("check", town, "M3", "M20"), 0.3),
            (("map", town, "M17"), 3),
            (("audit", town), 8),
        ):
            run = race.run(MESHLOS, *arguments, "--rules", game, "--json", repeats=1 if limit > 1 else None)
            race.against(f"{arguments[0]} ({game}) / sight", run, sight, limit)


def rays(race: Race) -> None:
    from embreex.mesh_construction import TriangleMesh
    from embreex.rtcore_scene import EmbreeScene

    scene = load(race.town())
    mesh = join([solid for thing in scene.things if (solid := solid_of(scene, thing))])
    starts, ends = (
        np.random.default_rng(0).uniform((0, 0, 5), (*scene.table.size_mm, 60), (2, BULK_RAYS, 3)).astype("f4")
    )
    spans, ours, bare = ends - starts, RayScene(mesh.vertices_mm, mesh.faces), EmbreeScene(robust=True)
    TriangleMesh(bare, mesh.vertices_mm.astype("f4"), mesh.faces.astype("i4"))
    bare.run(starts[:1], spans[:1])
    shares = list(zip(np.array_split(starts, core_count()), np.array_split(spans, core_count()), strict=True))

    def rate(cast: Callable[[], object]) -> float:
        def seconds() -> float:
            start = time.perf_counter()
            cast()
            return time.perf_counter() - start

        return BULK_RAYS / min(seconds() for _ in range(2 * race.repeats)) / 1e6

    theirs = rate(lambda: on_every_core(lambda part: bare.run(*part, dists=1.0, query="OCCLUDED"), shares))
    print(f"baseline bare Embree on {core_count()} threads: {theirs:.1f} M rays/s")
    mine = rate(lambda: ours.blocked(starts, spans))
    race.hold("rays in bulk / bare Embree", mine / theirs, 0.7, f"{mine:.1f} M rays/s", at_least=True)


def scale(race: Race) -> None:
    triangles, scans, compares, pairs = [], [], [], []
    for size in ("small", "large"):
        file, folder = race.scratch / f"{size}.glb", race.scratch / size
        triangles.append(int(race.run(sys.executable, "-c", MAKE_LARGE, size, file, repeats=1).output))
        scans.append(race.run(MESHLOS, "scan", file, "-o", folder, repeats=1))
        compares.append(race.run(MESHLOS, "compare", folder, "--rules", "mcp", "--json", repeats=1))
        pairs.append(len(json.loads(compares[-1].output)["shots"]))
    for job, unit, counts, (small, large) in (
        ("scan", "triangles", triangles, scans),
        ("compare", "pairs", pairs, compares),
    ):
        growth = counts[1] / counts[0]
        print(f"{job} of a simulated table: {counts[0]:,} {unit} in {small.seconds:.1f} s, then {counts[1]:,}")
        race.against(f"{job} time, large / small", large, small, growth)
        race.hold(f"{job} memory, large / small", large.peak_gb / small.peak_gb, growth)
        race.hold(f"{job} of the large table, GB", large.peak_gb, 4)


def photos(race: Race) -> None:
    cameras = race.baseline("cameras", "photos-corner", repeats=1)
    corner = race.run(MESHLOS, "photos", race.tables / "photos-corner/photos", "-o", race.scratch / "corner", repeats=1)
    race.against("photos / cameras", corner, cameras, 0.5)
    race.hold("photos, GB", corner.peak_gb, 2)
    # Of one table, since the work also grows with what stands on it.
    files = sorted((race.tables / "photos-table/photos").iterdir())
    half, whole = (
        race.run(MESHLOS, "photos", *some, "-o", race.scratch / "table", repeats=1) for some in (files[::2], files)
    )
    race.against(f"{len(files)} photos / {len(files[::2])} of them", whole, half, len(files) / len(files[::2]))


def main() -> int:
    parts = {part.__name__: part for part in (jobs, rays, scale, photos)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts), metavar="PART")
    parser.add_argument("--tables", type=Path, default=Path(__file__).resolve().parents[2] / "shared/tables")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no part called {unknown.pop()}; choose from {', '.join(parts)}")
    if not (arguments.tables / "baseline.py").exists():
        parser.error(f"{arguments.tables} has no baseline.py; name the folder of reference captures with --tables")
    with tempfile.TemporaryDirectory() as scratch:
        race = Race(arguments.tables, Path(scratch), arguments.repeats)
        for name in arguments.parts:
            parts[name](race)
    print(f"{race.missed} targets missed")
    return int(race.missed > 0)


if __name__ == "__main__":
    sys.exit(main())
