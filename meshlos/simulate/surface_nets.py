"""Triangles from a sparse grid of signed distances, by surface nets: one vertex in each cell that the surface cuts."""

import numpy as np


def zero_surface(keys: np.ndarray, distances: np.ndarray, shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Vertices in voxels, and faces that look towards the positive side.

    `keys` are the sorted flat indices of the known voxels, none of them on the grid's boundary.
    """
    strides = np.array([shape[1] * shape[2], shape[2], 1])
    crossings, quads = [], []
    for axis in range(3):
        beyond = np.searchsorted(keys, keys + strides[axis]).clip(max=len(keys) - 1)
        cut = np.flatnonzero((keys[beyond] == keys + strides[axis]) & ((distances < 0) != (distances[beyond] < 0)))
        here, there = distances[cut], distances[beyond[cut]]
        points = np.array(np.unravel_index(keys[cut], tuple(shape)), float)
        points[axis] += here / (here - there)
        first, second = strides[(axis + 1) % 3], strides[(axis + 2) % 3]
        cells = keys[cut, None] - np.array([first + second, second, 0, first])
        crossings.append(points)
        quads.append(np.where((here < 0)[:, None], cells, cells[:, ::-1]))
    corners = np.unique(np.concatenate(quads).ravel(), return_inverse=True)[1]
    sums = [np.bincount(corners, np.repeat(along, 4)) for along in np.concatenate(crossings, axis=1)]
    vertices = np.stack(sums, axis=1) / np.bincount(corners)[:, None]
    return vertices, corners.astype(np.int32).reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
