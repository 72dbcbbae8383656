"""The time axis of the kinetic curves."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureness.errors import InputError
from sureness.image import Study

FIRST_FRAME_S = 60.0


class Timing(NamedTuple):
    rule: str
    seconds: NDArray[np.float64] | None
    """0 for the baseline, then the time of each post-contrast frame."""


def frame_times(study: Study) -> Timing:
    """The wait between baseline and injection is a site's habit, so it never counts."""
    if study.start_times is None:
        return Timing("unknown", None)
    starts = np.asarray(study.start_times, float)
    post = starts[study.pre_contrast :]
    n_frames = study.signal.shape[0]
    if len(starts) != n_frames or not (np.isfinite(post).all() and (np.diff(post) > 0).all()):
        raise InputError(
            f"The study has {n_frames} frames, and the times {starts.tolist()}. "
            "Give one start time a frame, in seconds and increasing."
        )
    if study.injection_time is None:
        rule, seconds = "first post-contrast frame at 60 s", FIRST_FRAME_S + (post - post[:1])
    else:
        rule, seconds = "from the injection", post - study.injection_time
    if not (seconds > 0).all():
        raise InputError(
            f"The injection is at {study.injection_time:g} s, but the first post-contrast frame "
            f"starts at {post[0]:g} s. Give an earlier injection time on the frames' clock, "
            "or count that frame as pre-contrast."
        )
    return Timing(rule, np.concatenate([[0.0], seconds]))
