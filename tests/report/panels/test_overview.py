import numpy as np
import pytest
import shapely

from meshlos.report.panels.overview import labelled_table, overview_page
from meshlos.scene import Capture
from tests.builders import box, figure, scene_of
from tests.report.records import duel, wall, with_role, words_of


@pytest.mark.parametrize(
    ("letter", "count", "pitch_mm"), [("A", 64, 25), ("M", 20, 0), ("M", 300, 25)], ids=["ranks", "stacked", "horde"]
)
def test_every_model_in_a_crowd_has_a_label_of_its_own(letter, count, pitch_mm):
    places_mm = 15 + pitch_mm * np.transpose(np.divmod(np.arange(count), int(np.sqrt(count))))
    models = [
        figure(f"{letter}{k}", *place_mm, 30, 25, name="Captain" * (k == 40)) for k, place_mm in enumerate(places_mm)
    ]
    sheet = labelled_table(scene_of(*models, size_mm=(1829, 1219)))
    plates = np.array([shapely.Polygon(mark.ring) for mark in with_role(sheet, "label")])
    assert {str(k) for k in range(count)} <= {words.split()[0].removeprefix(letter) for words in words_of(sheet)}
    assert shapely.STRtree(plates).query(plates, "intersects").shape[1] == len(plates) == count
    assert shapely.within(plates, shapely.box(*sheet.box)).all()


def test_the_scale_bar_measures_the_picture():
    sheet = labelled_table(duel(box("T1", 100, 100, 100 + 6 * 25.4, 150, 20, doubts=("Check it.",))))
    [piece], [bar] = with_role(sheet, "doubted"), with_role(sheet, "scale-bar")
    assert "6 in \u00b7 152 mm" in words_of(sheet)
    assert np.ptp(bar.paths[0][:, 0]) == pytest.approx(np.ptp(piece.paths[0][:, 0]))


def test_doubt_and_simulation_are_said_in_words_only_when_they_apply():
    capture = Capture(source="scan", simulated=True)
    assert {"simulated", "T1 wall ?"} <= set(words_of(overview_page(duel(wall(30, doubts=("?",)), capture=capture))))
    assert not {"simulated", "T1 wall ?", "?"} & set(words_of(overview_page(duel(wall(30)))))


def test_an_empty_table_says_so():
    assert any("0 terrain pieces, 0 models" in words for words in words_of(overview_page(scene_of())))
