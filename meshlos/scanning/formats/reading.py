"""From a path to a checked scan."""

import os
from pathlib import Path

import numpy as np

from meshlos.errors import InputError
from meshlos.files.disk import check_readable
from meshlos.geometry.open3d_import import import_open3d
from meshlos.scanning.formats.raw import SIMULATED_LABEL, RawScan

MAX_FILE_BYTES = 2_000_000_000


def read_scan(path: str | os.PathLike[str]) -> RawScan:
    path = Path(path)
    check_readable(path, limit_bytes=MAX_FILE_BYTES)
    with path.open("rb") as stream:
        head = stream.read(4096)
    kind = "glb" if head.startswith(b"glTF") else path.suffix.lower()[1:]
    simulated = SIMULATED_LABEL.encode() in head
    if kind == "pcd" or (kind == "ply" and b"element face" not in head):
        cloud = import_open3d().io.read_point_cloud(str(path), remove_nan_points=True, remove_infinite_points=True)
        if not cloud.has_points():
            raise InputError(f"{path}: holds no points. Export it again.")
        return RawScan(
            kind.upper(),
            np.array(cloud.points),
            colours=np.round(np.asarray(cloud.colors) * 255).astype(np.uint8) if cloud.has_colors() else None,
            normals=np.array(cloud.normals) if cloud.has_normals() else None,
            unit_mm=1000.0 if kind == "pcd" else None,
            viewpoint=(0.0, 0.0, 0.0) if kind == "pcd" else None,
            simulated=simulated,
        )
    import trimesh

    try:
        mesh = trimesh.load_mesh(path, file_type=kind, process=False)
    except (ValueError, IndexError, KeyError, NotImplementedError) as error:
        raise InputError(f"{path}: cannot be read as a scan ({error}). Export it again as GLB.") from error
    if not len(mesh.faces) or not np.isfinite(mesh.vertices).all():
        raise InputError(f"{path}: holds no usable triangles. Export it again.")
    visual = mesh.visual.to_color() if mesh.visual.kind == "texture" else mesh.visual
    gltf = kind in ("glb", "gltf")
    return RawScan(
        kind.upper(),
        np.array(mesh.vertices),
        np.array(mesh.faces, np.int32),
        np.array(visual.vertex_colors[:, :3]) if visual.kind == "vertex" and visual.vertex_colors.ndim == 2 else None,
        unit_mm=1000.0 if gltf else None,
        up=(0.0, 1.0, 0.0) if gltf else None,
        simulated=simulated,
    )
