"""Outlines, kinetics and motion on 268 real cancers, beside a plain threshold.

The cancers are slabs from the Duke, I-SPY1 and I-SPY2 collections (BreastDCEDL, Fridman et al.).
Their licence keeps them outside the project, in ../shared/data/studies/slabs.
"""

import io
import tarfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import ndimage

from sureness import Grid, InputError, Lesion, Study, extract_features, segment
from validation.tables import Table

SLABS = Path(__file__).parents[2] / "shared" / "data" / "studies" / "slabs"
IN_PLANE = ndimage.generate_binary_structure(2, 1)[..., None]


class Slab(NamedTuple):
    id: str
    study: Study
    seed: tuple[int, ...]
    slices: pd.DataFrame
    """The real ones: `k`, the reference's box, and for I-SPY its area."""

    @property
    def box(self) -> np.ndarray:
        """The reference's widest box, in every slice."""
        box, s = np.zeros(self.study.grid.shape, bool), self.slices
        box[s.box_i0.min() : s.box_i1.max(), s.box_j0.min() : s.box_j1.max()] = True
        return box


def slabs(wanted: Callable[[str], bool] = lambda _: True) -> Iterator[Slab]:
    """The slices between the real ones are interpolated linearly."""
    cases = pd.read_csv(SLABS / "cases.csv", index_col="id")
    slices = pd.read_csv(SLABS / "slices.csv").groupby("id")
    with tarfile.open(SLABS / "voxels.tar.xz") as archive:
        for member in archive:
            if not wanted(name := member.name.removesuffix(".npy")):
                continue
            case, own = cases.loc[name], slices.get_group(name)
            real = np.load(io.BytesIO(archive.extractfile(member).read())).transpose(0, 3, 2, 1)
            weights = [np.interp(range(own.k.max() + 1), own.k, row) for row in np.eye(len(own))]
            signal = (real @ np.array(weights)).astype(np.float32)
            affine = np.diag([-case.pixel_mm, -case.pixel_mm, case.slice_mm, 1])
            seed = case.seed_i, case.seed_j, case.seed_k
            yield Slab(name, Study(signal, Grid(signal.shape[1:], affine)), seed, own)


def smooth_gain(study: Study) -> np.ndarray:
    return ndimage.gaussian_filter(study.signal[1] - study.signal[0], 0.7 / study.grid.spacing_mm)


def plain_threshold(study: Study, seed_voxel: tuple[int, ...]) -> Lesion:
    """Half of the lesion's 85th percentile, opened by a voxel, grown back by two, and filled."""
    gain = smooth_gain(study)
    level = gain[seed_voxel]
    for _ in range(10):
        above = gain > level / 2
        opened = ndimage.binary_opening(above, IN_PLANE)
        parts = ndimage.label(opened if opened[seed_voxel] else above)[0]
        mask = ndimage.binary_dilation(parts == parts[seed_voxel], iterations=2, mask=above)
        before, level = level, np.percentile(gain[mask], 85)
        if abs(level - before) < 0.01 * before:
            break
    return Lesion.from_mask(ndimage.binary_fill_holes(mask, IN_PLANE), study.grid)


def other_clicks(slab: Slab) -> list[tuple[int, ...]]:
    """Two voxels deep in the seed's enhancing part of the box, chosen without either method."""
    gain, box = smooth_gain(slab.study), slab.box
    level = min(0.5 * np.percentile(gain[box], 97), 0.9 * gain[slab.seed])
    parts = ndimage.label(box & (gain > level))[0]
    part = np.pad(parts == parts[slab.seed], ((1, 1), (1, 1), (0, 0)))
    depth = ndimage.distance_transform_edt(part, slab.study.grid.spacing_mm)[1:-1, 1:-1]
    deep = np.argwhere(depth >= 0.4 * depth.max())
    return [tuple(voxel) for voxel in np.random.default_rng(0).choice(deep, 2)]


def stray_seed(slab: Slab) -> tuple[int, ...] | None:
    """A voxel outside the box, near which nothing has a quarter of the seed's gain."""
    gain = smooth_gain(slab.study)
    quiet = ndimage.maximum_filter(gain, (11, 11, 5)) < gain[slab.seed] / 4
    voxels = np.argwhere(quiet & ~ndimage.binary_dilation(slab.box, IN_PLANE, 8))
    return tuple(np.random.default_rng(0).choice(voxels)) if len(voxels) else None


def _outline(method: Callable[..., Lesion], slab: Slab, seed: tuple[int, ...]) -> Lesion | None:
    try:
        return method(slab.study, seed_voxel=seed)
    except InputError:
        return None


def _overlap(mask: np.ndarray, other: Lesion | None) -> float:
    return 2 * (mask & other.mask).sum() / (mask.sum() + other.mask.sum()) if other else 0.0


def _faults(method: Callable[..., Lesion], slab: Slab, lesion: Lesion, clicks: list) -> dict:
    mask, real = lesion.mask, slab.slices.k.to_numpy()
    own, gain = mask[..., real], (slab.study.signal[1] - slab.study.signal[0])[..., real]
    ring = ndimage.binary_dilation(own, IN_PLANE, 2) & ~ndimage.binary_dilation(own, IN_PLANE)
    reference = slab.slices.reference_voxels.sum()
    return {
        "clicks": min(_overlap(mask, _outline(method, slab, click)) for click in clicks) < 0.8,
        "cut": np.mean(gain[ring] > 0.8 * np.median(gain[own])) > 0.25,
        "area": abs(np.log2(own.sum() / reference)) > 1 if reference else np.nan,
        "leak": 1 - ndimage.binary_dilation(slab.box, IN_PLANE, 3)[mask].mean() > 0.3,
    }


def _kinetics(slab: Slab, lesion: Lesion) -> dict:
    study, mask, rng = slab.study, lesion.mask, np.random.default_rng(0)
    first = extract_features(study, lesion, n_jobs=1)
    thinned = mask & (rng.random(mask.shape) > 0.003)
    again = extract_features(replace(study, signal=1.1 * study.signal), thinned, n_jobs=1)
    baseline, post = study.signal[:2, mask]
    brightest = post - baseline >= np.quantile(post - baseline, 0.95)
    turn = rng.uniform(0, 2 * np.pi)
    steps = 4 * np.array([np.cos(turn), np.sin(turn), 0]) / study.grid.spacing_mm
    moved = study.signal.copy()
    for frame, sign in ((0, 1), (2, -1)):
        moved[frame] = ndimage.shift(moved[frame], np.rint(sign * steps), order=0, mode="nearest")
    try:
        shifted = dict(extract_features(replace(study, signal=moved), lesion, n_jobs=1))
    except InputError:
        shifted = dict.fromkeys(first, np.inf)
    k1, k5, k6 = "K1_maximum_enhancement", "K5_curve_shape_index", "K6_first_enhancement"
    return {
        "flagged": any("edge of the image" not in flag for flag in lesion.flags + first.flags),
        "unstable": abs(again[k5] - first[k5]) > 0.03,
        "inflated": first[k6] > 1.5 * (post[brightest].sum() / baseline[brightest].sum() - 1),
        "moved": first.motion_mm > 0.7,
        "unmended": abs(shifted[k1] / first[k1] - 1) > 0.08 or abs(shifted[k5] - first[k5]) > 0.05,
    }


def judge(slab: Slab) -> list[dict]:
    """A row for our method, and one for the baseline."""
    clicks, rows = other_clicks(slab), []
    for method in (segment, plain_threshold):
        lesion = _outline(method, slab, slab.seed)
        rows.append({"id": slab.id, "method": method.__name__, "refused": lesion is None})
        if lesion:
            rows[-1] |= _faults(method, slab, lesion, clicks)
            rows[-1] |= _kinetics(slab, lesion) if method is segment else {}
    if stray := stray_seed(slab):
        rows[0]["stray"] = _outline(segment, slab, stray) is not None
    return rows


def rates(rows: pd.DataFrame) -> pd.Series:
    """Of one method's rows. An outline is bad if it has any of the four faults."""
    rows = rows.drop(columns=["id", "method"]).astype(float)
    bad = rows[["clicks", "cut", "area", "leak"]].max(axis=1)
    return rows.assign(false_flag=rows.flagged[bad == 0], missed=bad * (1 - rows.flagged)).mean()


OUTLINES = {
    "refused": "Refused",
    "clicks": "One of two other clicks gives a Dice under 0.8",
    "cut": "Cut through a mass",
    "area": "Area off from the I-SPY reference by over 2x",
    "leak": "Over 30% outside the reference's box",
    "stray": "A seed in nothing is not refused",
    "false_flag": "Sound outlines that are flagged, the slab's edge aside",
    "missed": "Bad outlines that are not flagged, of all",
}
KINETICS = {
    "unstable": "K5 moves by over 0.03 under a gain of 1.1 and 0.3% of voxels dropped",
    "inflated": "K6 is over 1.5 times the enhancement of the brightest twentieth",
    "moved": "A frame had moved by over 0.7 mm",
    "unmended": "Two frames shifted by 4 mm move K1 by over 8%, or K5 by over 0.05",
}


def study() -> list[Table]:
    if not SLABS.exists():
        return []
    judged = Parallel(-1)(map(delayed(judge), slabs()))
    table = pd.DataFrame([row for rows in judged for row in rows])
    ours, plain = (rates(rows) for _, rows in table.groupby("method", sort=False))

    def shown(rate: float) -> str:
        return "" if np.isnan(rate) else f"{rate:.1%}"

    return [
        Table(
            f"Outlines of {len(judged)} real cancers",
            ("Fault", "Ours", "Plain threshold"),
            [(text, shown(ours[key]), shown(plain[key])) for key, text in OUTLINES.items()],
        ),
        Table(
            "Their kinetics and motion",
            ("Finding", "Lesions"),
            [(text, shown(ours[key])) for key, text in KINETICS.items()],
        ),
    ]
