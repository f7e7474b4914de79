"""meshlos scan: a mesh or point cloud becomes a scene."""

from pathlib import Path

import click

from meshlos.cli.console import progress_bar
from meshlos.cli.new_scene import force_option, output_option, protect_corrections, write_new_scene
from meshlos.scene import load


@click.command("scan")
@click.argument("file", type=Path)
@output_option
@click.option("--table", metavar="SIZE", help="The size of the playing area, such as 44x30in. It fixes the scale.")
@click.option("--units", metavar="m|cm|mm|in", help="The file's unit of length.")
@click.option("--up", metavar="x|y|z", help="The file's vertical axis, if the wrong surface is taken for the table.")
@click.option("--onto", type=Path, metavar="SCENE", help="An earlier scene whose ids, units and corrections to keep.")
@click.option("--silhouettes", is_flag=True, help="Stand standard shapes in for figures that the scan cannot resolve.")
@force_option
def command(
    file: Path,
    output: Path,
    table: str | None,
    units: str | None,
    up: str | None,
    onto: Path | None,
    silhouettes: bool,
    force: bool,
) -> None:
    """Find the terrain and models in a 3D scan.

    FILE is a mesh or a point cloud, as a scanning app exports it.
    """
    from meshlos.scanning import scan

    earlier = None if onto is None else load(onto)
    protect_corrections(output, force=force, onto=onto)
    with progress_bar() as progress:
        scene = scan(file, table=table, units=units, up=up, onto=earlier, silhouettes=silhouettes, progress=progress)
    write_new_scene(scene, output)
