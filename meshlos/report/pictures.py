"""Pictures of a table, a shot or a map."""

from meshlos.report.drawing.raster import encoded, painted
from meshlos.report.panels.overview import overview_page
from meshlos.scene import Scene


def top_view_png(scene: Scene) -> bytes:
    """The table from above, with every model and piece named."""
    return encoded(painted(overview_page(scene)), "png")
