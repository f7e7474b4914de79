"""STL, binary or text, through trimesh."""

import io
import re

import numpy as np

from meshlos.scanning.formats.raw import RawScan
from meshlos.scanning.formats.refusal import MAX_POINTS, cut_off, damaged, within
from meshlos.scanning.formats.sources import Source
from meshlos.scanning.formats.text_rows import plain_text

HEADER_BYTES, RECORD_BYTES = 84, 50
MAX_STL_TRIANGLES = MAX_POINTS // 3  # no vertex is shared


def read_stl(source: Source) -> RawScan:
    content = source.content
    count = int.from_bytes(content[HEADER_BYTES - 4 : HEADER_BYTES], "little")
    if len(content) != HEADER_BYTES + RECORD_BYTES * count:
        if b"\0" in plain_text(content[:1000]):
            held = (len(content) - HEADER_BYTES) // RECORD_BYTES
            raise cut_off(f"it should have {count:,} triangles and has {held:,}")
        content, count = _one_solid(plain_text(content).lower())
    within(MAX_STL_TRIANGLES, count, "triangles")
    from trimesh.exchange.stl import load_stl

    points = np.array(load_stl(io.BytesIO(content)).get("vertices", np.zeros((0, 3))), float)
    if len(points) != 3 * count:
        raise damaged(f"its {count:,} facets have {len(points):,} corners")
    return RawScan("STL", points, np.arange(len(points), dtype=np.int32).reshape(-1, 3))


def _one_solid(text: bytes) -> tuple[bytes, int]:
    """trimesh skips an unfinished solid, and is misled by names such as "vertex scan"."""
    if not text[-1000:].rstrip().rpartition(b"\n")[2].lstrip().startswith(b"endsolid"):
        raise cut_off("it does not end with 'endsolid'")
    facets = re.sub(rb"solid.*", b"", text)
    return b"solid\n" + facets + b"\nendsolid\n", facets.count(b"endfacet")
