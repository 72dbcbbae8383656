"""All the randomness of one comparison, drawn before any feature is looked at."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sureness.jit import Counts, Indices, kernel
from sureness.robustness.design import Comparison
from sureness.stats.areas import LANES, count_blocks, to_blocks
from sureness.stats.ks import Shuffles, draw_shuffles
from sureness.stats.resampling import draw_counts

MOST_FOR_PRECISION = 20_000
"""Precision needs 95% limits only. Further resamples serve the far tails of the AUC tests."""
BLOCKS_AT_ONCE = 8


@dataclass(frozen=True, eq=False)
class Draws:
    n_resamples: int
    counts: Counts
    """(block, lesion, lane): times drawn."""
    matched: Counts
    """The first of those resamples, with each condition's larger class thinned to the smaller."""
    shuffles: tuple[Shuffles | None, ...]
    """For each class's distribution test; None where its lesions are independent."""


def draw(comparison: Comparison, n_resamples: int, seed: int) -> Draws:
    """Draw units among those with lesions in the same conditions and classes."""
    for_counts, for_matching, for_shuffles = np.random.default_rng(seed).spawn(3)
    in_cell, cells = comparison.in_cell, comparison.cells
    kinds = np.array([1, 2, 4, 8]) @ in_cell.reshape(4, -1)
    counts = np.empty((count_blocks(n_resamples), len(cells), LANES), np.uint8)
    matched = np.empty_like(counts[: count_blocks(MOST_FOR_PRECISION)])
    for start in range(0, len(counts), BLOCKS_AT_ONCE):
        part = slice(start, start + BLOCKS_AT_ONCE)
        rows = draw_counts(kinds, len(counts[part]) * LANES, for_counts)
        if comparison.clustered:
            rows = rows.take(comparison.units, axis=1)
        counts[part] = to_blocks(rows)
        if start < len(matched):
            matched[part] = to_blocks(
                match_classes(rows[: len(matched[part]) * LANES], cells, for_matching)
            )
    shuffles = tuple(
        draw_shuffles(in_cell[:, side], n_resamples, for_shuffles)
        if in_cell[:, side].any(axis=0).sum() < np.count_nonzero(comparison.positive == side)
        else None
        for side in (0, 1)
    )
    return Draws(n_resamples, counts, matched, shuffles)


def match_classes(counts: Counts, cells: Indices, rng: np.random.Generator) -> Counts:
    """(resample, lesion): in each condition, keep as many draws of each class as the smaller has.

    For independent lesions that is the same as drawing so many afresh, as the paper does.
    """
    matched = np.zeros_like(counts)
    for condition in (0, 2):
        classes = [np.flatnonzero(cells == condition + side) for side in (0, 1)]
        sizes = [counts.take(members, axis=1).sum(axis=1, dtype=np.intp) for members in classes]
        kept = np.minimum(*sizes)
        uniforms = rng.random((len(counts), kept.max()), np.float32)
        for members, size in zip(classes, sizes, strict=True):
            _thin(counts, members, size, kept, uniforms, matched)
    return matched


@kernel
def _thin(
    counts: Counts,
    members: Indices,
    sizes: Indices,
    kept: Indices,
    uniforms: NDArray[np.float32],
    thinned: Counts,
) -> None:
    deck = np.empty(256 * len(members), np.int32)
    for row in range(len(counts)):
        if kept[row] == sizes[row]:
            for lesion in members:
                thinned[row, lesion] = counts[row, lesion]
            continue
        cards = 0
        for lesion in members:
            # Four cards are laid whatever the count, since a branch on it cannot be predicted.
            deck[cards] = deck[cards + 1] = deck[cards + 2] = deck[cards + 3] = lesion
            for copy in range(4, counts[row, lesion]):
                deck[cards + copy] = lesion
            cards += counts[row, lesion]
        for turn in range(kept[row]):
            pick = int(np.float64(uniforms[row, turn]) * cards)
            thinned[row, deck[pick]] += 1
            cards -= 1
            deck[pick] = deck[cards]
