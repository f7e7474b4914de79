import csv
import io
from dataclasses import replace

import pytest

from meshlos.report.csv import audit_csv, shots_csv
from tests.report.records import BLOCKED, audit, call, shot, sight


def rows_of(text, **dialect):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff")), **dialect))


def test_each_game_has_a_row():
    rows = rows_of(shots_csv([shot(true=sight(0.5), sizes=call(BLOCKED, "true-only"), plain=call())]))
    assert [(row["rules"], row["verdict"], row["disagreement"]) for row in rows] == [
        ("sizes", "blocked", "true-only"),
        ("plain", "clear", ""),
    ]
    assert (rows[0]["distance_mm"], rows[0]["visible"], rows[0]["certain"]) == ("368", "0.5", "true")
    assert None not in rows[0] and None not in rows[0].values()


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\uff1d1", "a;=1+1", 'a;"=1'])
def test_no_name_becomes_a_formula_with_either_separator(name):
    for text in (shots_csv([shot(name, "M2")]), audit_csv([audit(name)])):
        for delimiter in ",;":
            cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
            assert not any(cell.lstrip(' "').startswith(tuple("=+-@\uff1d")) for cell in cells)


def test_commas_quotes_and_accents_survive_and_excel_is_told_the_encoding():
    text = shots_csv([shot('\u0141ukasz, "the Red"', "M2")])
    assert text.startswith("\ufeff")
    assert rows_of(text)[0]["from"] == '\u0141ukasz, "the Red"'
    assert shots_csv([shot()]).startswith("from,")


def test_zero_and_negative_numbers_stay_numbers():
    worse = replace(audit(), pieces=(replace(audit().pieces[0], gain=-0.25),))
    [row] = rows_of(audit_csv([worse]))
    assert (row["best_level"], row["gain"], row["samples"]) == ("0", "-0.25", "400")


def test_an_audit_of_a_bare_table_keeps_its_totals():
    [row] = rows_of(audit_csv([replace(audit(), pieces=())]))
    assert (row["agreement"], row["piece"]) == ("0.875", "")
