"""Whole pipeline against known truth, on varied simulated captures: are certain calls right, and do error bars hold?

    python benchmarks/trust.py [--tables N] [--first-seed N] [--voxel MM] [--cloud] [--photos]

Exits 1 if a certain call is wrong.
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from meshlos import photos
from meshlos.simulate import Studio, random_table
from tests.trust import Trust, trust_in, trust_of

TABLE_MM, PIECES, MODELS = (762, 559), 7, 18
CORNER_MM, PHOTOS, PHOTO_PX = (610, 508), 16, (1600, 1200)


def photographed(seed: int, folder: Path) -> Trust:
    table = random_table(seed, CORNER_MM, pieces=3, models=8)
    studio = Studio(table, cards=5, seed=seed)
    for index, camera in enumerate(studio.walk_round(PHOTOS, PHOTO_PX)):
        studio.photo(camera).write(folder / f"{index:02}.jpg")
    return trust_in(photos([folder]), table.scene)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tables", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--voxel", type=float, default=1.2, metavar="MM")
    parser.add_argument("--cloud", action="store_true", help="drop the faces")
    parser.add_argument("--photos", action="store_true", help="walk round a smaller table in place of scanning")
    arguments = parser.parse_args()
    total = Trust()
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.tables):
        with tempfile.TemporaryDirectory() as scratch:
            if arguments.photos:
                one = photographed(seed, Path(scratch))
            else:
                table = random_table(seed, TABLE_MM, pieces=PIECES, models=MODELS)
                one = trust_of(table, Path(scratch), voxel_mm=arguments.voxel, cloud=arguments.cloud, seed=seed)
        print(f"seed {seed}: {one}", *one.wrong, sep="\n  ", flush=True)
        total += one
    print(f"all (simulated): {total}")
    return int(bool(total.wrong))


if __name__ == "__main__":
    sys.exit(main())
