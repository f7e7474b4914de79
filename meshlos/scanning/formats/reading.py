"""From a path to a checked scan."""

import os
import re
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import get_args

import numpy as np

from meshlos.errors import InputError
from meshlos.files.disk import check_readable
from meshlos.scanning.formats.apart import read_apart
from meshlos.scanning.formats.archive import UNPACK, Archive
from meshlos.scanning.formats.gltf import read_gltf
from meshlos.scanning.formats.gltf_data import DRACO
from meshlos.scanning.formats.las import read_las
from meshlos.scanning.formats.obj import read_obj
from meshlos.scanning.formats.pcd import read_pcd
from meshlos.scanning.formats.ply import read_ply
from meshlos.scanning.formats.raw import RawScan
from meshlos.scanning.formats.refusal import (
    EXPORT_AGAIN,
    MAX_FILE_BYTES,
    MAX_HEADER_BYTES,
    SIMPLIFY,
    Refusal,
    damaged,
    parsing,
    quoted,
)
from meshlos.scanning.formats.sniff import Form, advice, form_of, not_a_scan
from meshlos.scanning.formats.sources import DiskFolder, Source
from meshlos.scanning.formats.stl import read_stl
from meshlos.scanning.formats.xyz import read_xyz
from meshlos.simulate.label import SIMULATED_LABEL

FARTHEST = 1e12  # the Earth is 1e10 mm across; past this a number is corrupt, or a writer's mark for "no point"
MAX_ARCHIVE_DEPTH = 2  # a zipped USDZ


def read_scan(path: str | os.PathLike[str]) -> RawScan:
    """Read a scan, whose form is told by its content. What cannot be read whole raises InputError."""
    path = Path(path)
    check_readable(path, limit_bytes=MAX_FILE_BYTES)
    try:
        with path.open("rb") as stream:
            head = stream.read(MAX_HEADER_BYTES)
        if not (form := form_of(head, path.stat().st_size, path.name)):
            raise not_a_scan(head, path.name)
        with np.errstate(all="ignore"):  # what is not finite is dealt with at the end
            return _checked(_read(form, Source(path.read_bytes(), path.name, DiskFolder(path.resolve().parent)), 0))
    except Refusal as refusal:
        raise InputError(f"{path}: {refusal}") from refusal
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check its permissions and the disk.") from error
    except MemoryError as error:
        raise InputError(f"{path}: needs more memory than this machine has free. {SIMPLIFY}") from error


def _read(form: Form, source: Source, depth: int) -> RawScan:
    with parsing(f"its {form.upper()} data"):
        if form == "zip":
            scan = _read_archive(source, depth + 1)
        elif form in ("usd", "las") or (form == "gltf" and DRACO.encode() in source.content):
            scan = read_apart(READERS[form], source)
        else:
            scan = READERS[form](source)
    return replace(scan, simulated=True) if SIMULATED_LABEL.encode() in source.content[:MAX_HEADER_BYTES] else scan


def _read_usd(source: Source) -> RawScan:
    from meshlos.scanning.formats.usd import read_usd  # it imports all of USD

    return read_usd(source)


READERS = {
    "gltf": read_gltf,
    "usd": _read_usd,
    "ply": read_ply,
    "obj": read_obj,
    "stl": read_stl,
    "las": read_las,
    "pcd": read_pcd,
    "xyz": read_xyz,
}


def _read_archive(source: Source, depth: int) -> RawScan:
    if depth > MAX_ARCHIVE_DEPTH:
        raise Refusal(f"is an archive within archives. {UNPACK}")
    archive = Archive(source.content)
    name, form = _scan_in(archive, source.name)
    try:
        scan = _read(form, Source(archive.read(name) or b"", name, archive), depth)
    except Refusal as refusal:
        raise Refusal(f"{quoted(name)} in it {refusal}") from refusal
    if form == "usd":
        return replace(scan, form="USDZ")
    return replace(scan, notes=(f"read {quoted(name)} from the zip", *scan.notes))


def _scan_in(archive: Archive, archive_name: str) -> tuple[str, Form]:
    """The one scan in an archive. To pick one of several tiles would lose part of the table."""
    forms = {name: form for name in archive.names if (form := form_of(*archive.head(name), name))}
    if forms and forms.get(archive.names[0]) == "usd":  # in a USDZ the first layer brings in the rest
        return archive.names[0], "usd"
    scans = {name: form for name, form in forms.items() if form != "xyz"}  # camera lists are rows of numbers too
    scans = scans or forms
    stems = {PurePosixPath(name).stem for name in scans}
    if len(stems) == 1 and len(set(scans.values())) == len(scans):  # one scan, perhaps in several forms
        return min(scans.items(), key=lambda item: get_args(Form).index(item[1]))
    if scans:
        raise Refusal(f"holds several scans ({', '.join(map(quoted, list(scans)[:4]))}). Unpack it, and name one.")
    if not archive.names or re.search(r"(?i)\.(3mf|sog)$", archive_name):
        raise not_a_scan(b"", archive_name)
    largest = max(archive.names, key=lambda name: archive.head(name)[1])
    known = advice(archive.head(largest)[0], largest)
    raise Refusal(
        f"holds no scan: {quoted(largest)} in it {known or f'is of no form that meshlos reads. {EXPORT_AGAIN}'}"
    )


def _checked(scan: RawScan) -> RawScan:
    """Ray engines skip bad triangles in silence, and what is skipped reads as a clear shot."""
    if len(scan.points) and not (scan.points.min() > -FARTHEST and scan.points.max() < FARTHEST):
        sound = (np.abs(scan.points) < FARTHEST).all(axis=1)
        if scan.faces is not None:
            raise damaged(f"{len(sound) - sound.sum():,} of its vertices are NaN, infinite or absurdly far away")
        colours, normals = (None if array is None else array[sound] for array in (scan.colours, scan.normals))
        scan = replace(scan, points=scan.points[sound], colours=colours, normals=normals)
    if not len(scan.points) or (scan.faces is not None and not len(scan.faces)):
        raise Refusal(f"holds no triangles and no points. {EXPORT_AGAIN}")
    if scan.faces is None:
        if (scan.points == scan.points[0]).all():
            raise damaged("all its points are in one place")
        return replace(scan, normals=_unit_normals(scan.normals))
    a, b, c = scan.points[scan.faces[:: 1 + len(scan.faces) // 10_000]].transpose(1, 0, 2)
    if np.cross(b - a, c - a).any(axis=1).mean() < 0.1:
        raise damaged("its triangles have collapsed to no area")
    return replace(scan, faces=np.ascontiguousarray(scan.faces, np.int32))


def _unit_normals(normals: np.ndarray | None) -> np.ndarray | None:
    """Writers fill in zeros where they have none, so normals are kept only if nearly all are real."""
    if normals is None:
        return None
    lengths = np.linalg.norm(normals.astype(float), axis=1, keepdims=True)
    real = np.isfinite(lengths) & (lengths > 0)
    return np.where(real, normals / lengths, 0.0) if real.mean() > 0.99 else None
