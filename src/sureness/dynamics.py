"""Signs that a time series is not raw signal with the stated number of pre-contrast frames."""

import numpy as np
from numpy.typing import NDArray

from sureness.errors import InputError
from sureness.image import Lesion, Study

RAW_FRAMES = "Give the raw pre-contrast and post-contrast images, all on one scale."


def check_dynamics(study: Study, lesion: Lesion) -> tuple[str, ...]:
    """Refuse frames that would give this lesion wrong kinetics, and return lesser doubts."""
    check_frame_count(study)
    check_scale(study, lesion)
    signal = np.asarray(study.signal[(slice(None), *lesion.box)], np.float32)
    curve = np.nanmean(signal[:, lesion.cropped], axis=1)
    _check_baseline(curve[0], curve.max())
    _check_arrival(curve / curve[0] - 1, study.pre_contrast)
    return ()


def check_frame_count(study: Study) -> None:
    n_frames = study.signal.shape[0]
    if n_frames <= study.pre_contrast:
        raise InputError(
            f"The study has {n_frames} frame(s), of which {study.pre_contrast} precede contrast; "
            "a post-contrast frame is needed too. If each frame is its own series or file, "
            "give the folder that holds them all."
        )


def check_scale(study: Study, place: Lesion) -> None:
    """Refuse subtractions and separately scaled frames, if the slice through a place shows them."""
    middle = (place.box[2].start + place.box[2].stop) // 2
    frames = study.read((*study.grid.box[:2], slice(middle, middle + 1)))
    voxels = frames.reshape(len(frames), -1)
    voxels = voxels[:, np.isfinite(voxels).all(axis=0)]
    if not voxels.any():
        return
    if _is_offset(voxels[0], voxels[1]):
        raise InputError(
            "The pre-contrast signal is negative in much of the image, as in subtraction images "
            f"or frames normalised one by one. {RAW_FRAMES}"
        )
    brightness = voxels.mean(axis=0)
    tissue = np.median(voxels[:, brightness >= min(brightness.mean(), brightness.max())], axis=1)
    _check_baseline(tissue[0], tissue.max())
    # Gadolinium only raises T1-weighted signal.
    if (kept := tissue[1:].min() / tissue[0]) < 0.85:
        raise InputError(
            f"The tissue's signal falls by {1 - kept:.0%} after the pre-contrast frame, as when "
            "frames are subtractions, normalised one by one, blank or out of order. " + RAW_FRAMES
        )


def _is_offset(before: NDArray[np.float32], after: NDArray[np.float32]) -> bool:
    """Noise can take air below zero, but then it is below zero again only half of the time."""
    # Padding is the same in every frame.
    again = after[(before < 0) & (before != after)] < 0
    return len(again) > 0.05 * len(before) and again.mean() > 0.55 + 2 / np.sqrt(len(again))


def _check_baseline(baseline: float, peak: float) -> None:
    """No tissue enhances to twenty times its signal."""
    if baseline <= 0.05 * peak and peak > 0:
        raise InputError(
            f"The pre-contrast signal is near zero ({baseline:.3g}, against {peak:.3g} later), "
            f"as in subtraction images. {RAW_FRAMES}"
        )


def _check_arrival(enhancement: NDArray[np.float32], pre_contrast: int) -> None:
    """Even a slow lesion has a tenth of its peak enhancement in the first frame after contrast."""
    peak = enhancement.max()
    if not peak > 0.2:
        return
    arrival = int(np.argmax(enhancement > max(0.1 * peak, 0.05)))
    if arrival != pre_contrast:
        curve = ", ".join(f"{value:.0%}" for value in enhancement[: max(arrival, pre_contrast) + 1])
        raise InputError(
            f"The lesion first enhances in frame {arrival}, counting from 0 ({curve}), but "
            f"pre_contrast is {pre_contrast}. If {arrival} frame(s) precede the contrast, "
            f"set pre_contrast to {arrival}."
        )
