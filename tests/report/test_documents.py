import json
import subprocess
import sys
from dataclasses import replace

import numpy as np

from meshlos.report.documents import audit_document, map_document, shots_document
from meshlos.rules.ruling import Effect
from tests.report.records import BLOCKED, CLEAR, audit, call, shot, sight, sight_map


def as_read(document):
    return json.loads(json.dumps(document, allow_nan=False))


def test_a_shot_has_the_documented_fields():
    one = shot(true=sight(0.42, margin_mm=6.1), sizes=call(BLOCKED, "true-only"))
    [found] = as_read(shots_document([one]))["shots"]
    assert found.items() >= {"from": "M1", "to": "M2", "distance_mm": 368}.items()
    true = {"verdict": "partial", "visible": 0.42, "certain": True, "margin_mm": 6.1, "blockers": ["T1"]}
    assert found["true"].items() >= true.items()
    ruling = {"verdict": "blocked", "certain": True, "clauses": ["sizes.line"], "effects": []}
    ruling |= {"disagreement": "true-only", "cause": "T1 has a window", "cause_things": ["T1"], "witness_mm": None}
    assert found["rulings"]["sizes"].items() >= ruling.items()


def test_effects_are_flat_and_their_numbers_cannot_replace_the_clause():
    ruling = replace(CLEAR, effects=(Effect("sizes.cover", "-1 to hit", {"modifier": -1, "clause": 7}),))
    [found] = shots_document([shot(sizes=call(ruling))])["shots"]
    assert found["rulings"]["sizes"]["effects"] == [{"clause": "sizes.cover", "text": "-1 to hit", "modifier": -1}]


def test_a_sliver_is_not_rounded_away_and_numpy_values_become_plain():
    true = sight(np.float32(2e-6), certain=np.False_, margin_mm=np.float32(0.5))
    [found] = as_read(shots_document([shot(true=true)]))["shots"]
    assert found["true"]["visible"] > 0
    assert found["true"]["certain"] is False


def test_a_map_gives_every_share_and_every_place():
    found = as_read(map_document(sight_map([(50, 50, 0), (150, 50, 0), (150, 50, 60)], ["agree", "cover", "agree"])))
    assert list(found["area_share"]) == ["agree", "true-only", "rules-only", "cover", "too-close", "no-ruling"]
    assert sum(found["area_share"].values()) == 1
    assert (found["places_mm"][1], found["outcomes"][1]) == ([150, 50, 0], "cover")


def test_an_audit_keeps_a_best_level_of_zero():
    [found] = as_read(audit_document([audit()]))["audits"]
    assert found["pieces"][0].items() >= {"piece": "T1", "level": 3, "best_level": 0, "gain": 0.1}.items()


def test_text_json_and_csv_load_no_heavy_library():
    script = (
        "import sys, meshlos.report.text, meshlos.report.documents, meshlos.report.csv;"
        "print(*{'PIL', 'cv2', 'scipy', 'trimesh', 'open3d', 'jinja2'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""
