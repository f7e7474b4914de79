"""PCD clouds through Open3D, which trusts a header and pads a short file with zeros, so both are checked first."""

import re
import struct
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from meshlos.geometry.open3d_import import import_open3d
from meshlos.scanning.formats.colours import as_bytes
from meshlos.scanning.formats.raw import RawScan
from meshlos.scanning.formats.refusal import MAX_FILE_BYTES, MAX_HEADER_BYTES, MAX_POINTS, cut_off, damaged, within
from meshlos.scanning.formats.sources import Source
from meshlos.scanning.formats.text_rows import chunks, even_rows, plain_text

SIZES = {"F": (4, 8), "I": (1, 2, 4, 8), "U": (1, 2, 4, 8)}
WANTED = ("x", "y", "z", "rgb", "rgba", "normal_x", "normal_y", "normal_z")
LZF_MOST_SQUEEZE = 88  # three bytes can stand for 264


@dataclass(frozen=True)
class _Layout:
    fields: list[str]
    types: list[str]
    sizes: list[int]
    counts: list[int]
    points: int
    encoding: str

    @property
    def data_bytes(self) -> int:
        return self.points * sum(size * count for size, count in zip(self.sizes, self.counts, strict=True))

    def header(self) -> bytes:
        """In the one spelling that Open3D reads, with the names of other fields, such as labels, taken off."""
        lines: dict[str, Sequence[object]] = {
            "VERSION": ["0.7"],
            "FIELDS": [name if name in WANTED else f"other{index}" for index, name in enumerate(self.fields)],
            "SIZE": self.sizes,
            "TYPE": self.types,
            "COUNT": self.counts,
            "WIDTH": [self.points],
            "HEIGHT": [1],
            "POINTS": [self.points],
            "DATA": [self.encoding],
        }
        return "".join(f"{key} {' '.join(map(str, words))}\n" for key, words in lines.items()).encode()


def read_pcd(source: Source) -> RawScan:
    content = source.content if source.content[:1].isascii() else plain_text(source.content)
    if not (end := re.search(rb"(?im)^DATA[ \t]+\w+[ \t]*\r?\n", content[:MAX_HEADER_BYTES])):
        raise cut_off("its header has no end")
    lines = [line.split() for line in content[: end.end()].decode(errors="replace").splitlines()]
    header = {words[0].upper(): words[1:] for words in lines if words}
    layout = _layout(header)
    body = _checked_body(layout, content[end.end() :])
    with tempfile.TemporaryDirectory(prefix="meshlos-") as scratch:
        path = Path(scratch, "cloud.pcd")
        path.write_bytes(layout.header() + body)
        cloud = import_open3d().t.io.read_point_cloud(str(path)).point  # the older reader turns doubles into zeros
    if "positions" not in cloud or len(cloud["positions"]) != layout.points:
        raise damaged("its points cannot be unpacked")
    x, y, z = (float(word) for word in header.get("VIEWPOINT", ["0"] * 3)[:3])
    is_one_view = int(header.get("HEIGHT", ["1"])[0]) > 1  # a merged cloud has a viewpoint too, which means nothing
    return RawScan(
        "PCD",
        cloud["positions"].numpy().astype(float),
        colours=as_bytes(cloud["colors"].numpy().copy()) if "colors" in cloud else None,
        normals=cloud["normals"].numpy().copy() if "normals" in cloud else None,
        unit_mm=1000.0,
        viewpoint=(x, y, z) if is_one_view and np.isfinite(x + y + z) else None,
    )


def _layout(header: dict[str, list[str]]) -> _Layout:
    fields, types, sizes = header["FIELDS"], header["TYPE"], [int(word) for word in header["SIZE"]]
    counts = [int(word) for word in header.get("COUNT", ["1"] * len(fields))]
    grid = int(header["WIDTH"][0]) * int(header.get("HEIGHT", ["1"])[0])
    points = int(header["POINTS"][0]) if "POINTS" in header else grid
    within(MAX_POINTS, points, "points")
    kinds = {name: kind for name, *kind in zip(fields, types, sizes, counts, strict=True)}
    if not (
        0 < points == grid
        and kinds.get("x") == kinds.get("y") == kinds.get("z") in (["F", 4, 1], ["F", 8, 1])
        and all(size in SIZES.get(kind, ()) for kind, size in zip(types, sizes, strict=True))
        and all(kinds[name][1:] == [4, 1] for name in ("rgb", "rgba") if name in kinds)
        and all(fields.count(name) <= 1 for name in WANTED)
        and min(counts) > 0
    ):
        raise damaged("its header does not describe points with an x, a y and a z")
    layout = _Layout(fields, types, sizes, counts, points, header["DATA"][0].lower())
    within(MAX_FILE_BYTES, layout.data_bytes, "bytes once unpacked")
    return layout


def _checked_body(layout: _Layout, body: bytes) -> bytes:
    if layout.encoding == "ascii":
        body = plain_text(body)
        rows = sum(len(even_rows(chunk, sum(layout.counts))) for chunk in chunks(body[: body.rfind(b"\n") + 1]))
        if rows != layout.points:
            raise cut_off(f"it should have {layout.points:,} complete rows and has {rows:,}")
        return body
    if layout.encoding == "binary":
        needed = layout.data_bytes
    elif layout.encoding == "binary_compressed":
        packed, unpacked = struct.unpack_from("<II", body.ljust(8, b"\0"))
        if unpacked != layout.data_bytes or unpacked > LZF_MOST_SQUEEZE * packed:
            raise cut_off(f"its packed data cannot hold {layout.points:,} points")
        needed = 8 + packed
    else:
        raise damaged("its data is neither text nor binary")
    if len(body) < needed or body[needed:].strip(b"\0\r\n"):  # PCL pads a file to whole pages
        raise cut_off(f"it should have {needed:,} bytes of data and has {len(body):,}")
    return body
