"""The whole table with everything named."""

import numpy as np

from meshlos.report.drawing.labels import LABEL_SIZE, place_labels
from meshlos.report.drawing.sheet import Sheet, tag_size
from meshlos.report.palette import COLOURS
from meshlos.report.panels.page import MARGIN, draw_heading
from meshlos.report.panels.plan import Plan, draw_outlines, draw_scale_bar, extent_mm, name_labels, table_sheet
from meshlos.report.wording import table_summary, table_title
from meshlos.scene import Scene

PLAN_WIDTH = 680.0
SHORTEST_PLAN = 160.0
MOST_LABEL_COVER = 0.18  # of the picture; a busier table is drawn larger


def labelled_table(scene: Scene, width: float = PLAN_WIDTH) -> Sheet:
    """One that is narrower than usual has room for ids alone."""
    plan, names = _plan(scene, width), width >= PLAN_WIDTH
    labels = name_labels(scene, plan, names=names)
    cover = sum(np.prod(tag_size(label.text, LABEL_SIZE)) for label in labels) / (plan.width * plan.height)
    if cover > MOST_LABEL_COVER:
        plan = _plan(scene, round(width * np.sqrt(cover / MOST_LABEL_COVER)))
        labels = name_labels(scene, plan, names=names)
    table = table_sheet(scene, plan, fade=0.1)
    draw_outlines(table, scene, plan, doubts=True)
    place_labels(table, labels)

    sheet = Sheet(plan.width, plan.height + 26)
    y = sheet.inset(table, 0, 0) + 16
    draw_scale_bar(sheet, 5, y, plan.scale, width / 5)
    if any(thing.doubts for thing in scene.things):
        sheet.text(sheet.width - 18, y, "detection was unsure: check it", 11, anchor="end")
        sheet.tag((sheet.width - 13, y - 6.5, sheet.width - 1, y + 6.5), "?", LABEL_SIZE, COLOURS["doubt"])
    return sheet


def overview_page(scene: Scene) -> Sheet:
    table = labelled_table(scene)
    page = Sheet(table.width + 2 * MARGIN, 0)
    page.height = page.inset(table, MARGIN, draw_heading(page, scene, table_title(scene), table_summary(scene))) + 10
    return page


def _plan(scene: Scene, width: float) -> Plan:
    return Plan.fitting(extent_mm(scene), width, (SHORTEST_PLAN * width / PLAN_WIDTH, width), 8)
