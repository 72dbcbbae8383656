"""Size (S1-S4) and shape (G1-G3), from the mask on its own grid."""

import math

import numpy as np
from numpy.typing import NDArray

from sureness.features.values import Measure, Measures, Undefined
from sureness.jit import kernel


def measure_geometry(mask: NDArray[np.bool_], spacing_mm: NDArray[np.float64]) -> Measures:
    """The mask has one voxel or more."""
    mask = np.ascontiguousarray(mask)
    count = np.count_nonzero(mask)
    voxel_volume = float(np.prod(spacing_mm))
    volume = count * voxel_volume
    diameter = (6 * volume / math.pi) ** (1 / 3)
    surface = float(2 * (count - _touching_pairs(mask)) @ (voxel_volume / spacing_mm))

    # Everything else needs only the unbroken runs of voxels along the last axis.
    i, j, first, last = _find_runs(mask)
    lengths = last - first + 1
    centroid = np.array([lengths @ i, lengths @ j, lengths @ (first + last) / 2]) / count
    room = (diameter / 2) ** 2 - ((i - centroid[0]) * spacing_mm[0]) ** 2
    room -= ((j - centroid[1]) * spacing_mm[1]) ** 2
    half_chord = np.where(room < 0, -1, np.sqrt(abs(room)) / spacing_mm[2])
    inside = np.minimum(last, np.floor(centroid[2] + half_chord)) + 1
    inside -= np.maximum(first, np.ceil(centroid[2] - half_chord))
    ends = np.concatenate([[i, j, first], [i, j, last]], axis=1) * spacing_mm[:, None]
    span: Measure = _longest_span(ends) if count > 1 else Undefined("the lesion is one voxel")
    return {
        "S1": volume,
        "S2": diameter,
        "S3": surface,
        "S4": span,
        "G1": np.maximum(inside, 0).sum() / count,
        "G2": 1 - math.pi * diameter**2 / surface,
        "G3": surface / volume,
    }


def _touching_pairs(mask: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Along each axis. Each pair hides two faces."""
    views = (mask.swapaxes(0, axis) for axis in range(3))
    return np.array([np.count_nonzero(view[1:] & view[:-1]) for view in views])


def _find_runs(mask: NDArray[np.bool_]) -> tuple[NDArray[np.intp], ...]:
    """Of each run: its first two indices, and the third index of its first and last voxel."""
    padded = np.zeros((*mask.shape[:2], mask.shape[2] + 1), bool)
    padded[..., :-1] = mask
    changes = np.flatnonzero(np.diff(padded.ravel(), prepend=False))
    row, first = np.divmod(changes[::2], padded.shape[2])
    return *np.divmod(row, padded.shape[1]), first, first + changes[1::2] - changes[::2] - 1


def _longest_span(points: NDArray[np.float64]) -> float:
    """The greatest distance between two of the (3, n) points."""
    offsets = points - (points.min(axis=1) + points.max(axis=1))[:, None] / 2
    radii = np.sqrt((offsets**2).sum(axis=0))
    return _search_pairs(np.ascontiguousarray(offsets), radii, np.argsort(-radii))


@kernel
def _search_pairs(
    points: NDArray[np.float64], radii: NDArray[np.float64], outermost_first: NDArray[np.intp]
) -> float:
    """No pair is further apart than the sum of its radii, which rules out nearly all of them."""
    longest = 0.0
    for rank, a in enumerate(outermost_first):
        for b in outermost_first[rank + 1 :]:
            if radii[a] + radii[b] <= longest:
                break
            squared = 0.0
            for axis in range(3):
                squared += (points[axis, a] - points[axis, b]) ** 2
            if squared > longest * longest:
                longest = math.sqrt(squared)
    return longest
