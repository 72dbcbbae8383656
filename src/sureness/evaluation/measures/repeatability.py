"""Each lesion's outputs over the resamples that left it out."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureness.evaluation.measures.held_out import chunks, pack, probability
from sureness.jit import Flags, Floats, Indices, kernel
from sureness.parallel import spread
from sureness.stats.intervals import TAIL, sorted_percentiles

FEWEST_TESTS = 2
"""One output has no spread, and would look perfectly sure."""
FEWEST_TESTS_FOR_ERROR = 20
N_HALVES = 128
N_BINS = 10


@dataclass(frozen=True, eq=False)
class Repeatability:
    """One value a lesion. Sureness is 1 - (high - low), the 97.5th and 2.5th percentiles."""

    output: Floats
    low: Floats
    high: Floats
    sureness: Floats
    rank_sureness: Floats
    halves: Floats
    """(lesion, half): sureness from random halves of the resamples, the same for all classifiers.

    A half varies about the whole as the whole varies between random seeds. So their spread is the
    Monte Carlo error, of sureness and of its difference between classifiers alike.
    """

    @property
    def sureness_se(self) -> Floats:
        return self.halves.std(axis=1, ddof=1)


class Profile(NamedTuple):
    """The repeatability profile: one value a bin of lesions with neighbouring outputs."""

    first: Floats
    last: Floats
    output: Floats
    sureness: Floats
    low: Floats
    high: Floats


def measure_repeatability(
    logits: Floats, ranks: Floats, tested: Flags, n_jobs: int
) -> Repeatability:
    """From (resample, lesion) arrays."""
    in_half = _draw_halves(int(np.count_nonzero(tested, axis=0).max()))

    def measure(lesions: slice) -> tuple[Floats, ...]:
        keep = np.ascontiguousarray(tested[:, lesions].T)
        packed, _, sizes = pack(logits[:, lesions].T, keep)
        order = np.argsort(packed)
        outputs = probability(np.take_along_axis(packed, order, axis=1))
        output, low, high = sorted_percentiles(outputs, sizes)
        packed_ranks = pack(ranks[:, lesions].T, keep)[0]
        packed_ranks.sort()
        _, low_rank, high_rank = sorted_percentiles(packed_ranks, sizes)
        widths = np.array([high - low, high_rank - low_rank])
        sureness, rank_sureness = np.where(sizes >= FEWEST_TESTS, 1 - widths, np.nan)
        halves = np.full((len(sizes), N_HALVES), np.nan)
        _half_sureness(outputs, order, sizes, in_half, halves)
        return output, low, high, sureness, rank_sureness, halves

    parts = spread(measure, chunks(*tested.T.shape), n_jobs=n_jobs)
    return Repeatability(*(np.concatenate(values) for values in zip(*parts, strict=True)))


def equal_bins(output: Floats, n_bins: int = N_BINS) -> list[Indices]:
    """The lesions whose output is known, by rising output, in bins of equal count."""
    order = np.argsort(output, kind="stable")[: np.count_nonzero(~np.isnan(output))]
    return np.array_split(order, min(n_bins, len(order))) if len(order) else []


def repeatability_profile(output: Floats, sureness: Floats) -> Profile:
    rows = [
        (
            *np.quantile(output[members], [0, 1, 0.5]),
            *np.quantile(sureness[members], [0.5, TAIL, 1 - TAIL]),
        )
        for members in equal_bins(np.where(np.isnan(sureness), np.nan, output))
    ]
    return Profile(*np.reshape(rows, (-1, len(Profile._fields))).T)


def _draw_halves(n_tests: int) -> NDArray[np.int32]:
    """(test, half): 1 for one of each two successive tests of a lesion."""
    # A fixed seed, so that the same outputs always give the same errors.
    first = np.random.default_rng(0).random((n_tests // 2 + 1, N_HALVES)) < 0.5
    return np.stack([first, ~first], axis=1).reshape(-1, N_HALVES).astype(np.int32)


@kernel
def _half_sureness(
    outputs: Floats, order: Indices, sizes: Indices, in_half: NDArray[np.int32], sureness: Floats
) -> None:
    """Walk in from each end of a lesion's sorted outputs until every half has its percentile."""
    n_halves = in_half.shape[1]
    seen = np.empty(n_halves, np.int32)
    outer = np.empty(n_halves, np.int32)
    inner = np.empty(n_halves, np.int32)
    for lesion in range(len(sizes)):
        size = sizes[lesion]
        if size < FEWEST_TESTS_FOR_ERROR:
            continue
        place = TAIL * (size // 2 - 1)
        wanted, fraction = int(place), place - int(place)
        for half in range(n_halves):
            sureness[lesion, half] = 1.0
        for start, step in ((0, 1), (size - 1, -1)):
            for half in range(n_halves):
                seen[half] = outer[half] = inner[half] = 0
            position, waiting = start, 1
            while waiting:
                test = order[lesion, position]
                paired = test < size - size % 2
                waiting = 0
                for half in range(n_halves):
                    seen[half] += in_half[test, half] * paired
                    outer[half] += seen[half] <= wanted
                    inner[half] += seen[half] <= wanted + 1
                    waiting |= seen[half] <= wanted + 1
                position += step
            for half in range(n_halves):
                near = outputs[lesion, start + step * outer[half]]
                far = outputs[lesion, start + step * inner[half]]
                sureness[lesion, half] += step * (near + fraction * (far - near))
