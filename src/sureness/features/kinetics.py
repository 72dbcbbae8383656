"""Kinetic curve (K1-K10) and enhancement variance (E1-E4), read off the lesion's curves."""

import numpy as np
from numpy.typing import NDArray

from sureness.features.values import Measure, Measures, Undefined, undefined

Curve = NDArray[np.float64]
"""One value a frame, baseline first."""

NO_TIMES = Undefined("the frames' times are unknown")
ONE_FRAME = Undefined("there is only one post-contrast frame")
NO_ENHANCEMENT = Undefined("the lesion does not enhance")


def measure_kinetics(e: Curve, times_s: Curve | None, class_volume_mm3: float) -> Measures:
    peak, time_to_peak, rise, fall = _peak_and_rates(e, times_s, NO_ENHANCEMENT)
    variation = _rate_variation(e, times_s)
    one_frame = len(e) == 2
    return {
        "K1": peak,
        "K2": time_to_peak,
        "K3": rise,
        "K4": fall,
        "K5": ONE_FRAME if one_frame else _ratio(e[-1] - e[1], e[1], "first"),
        "K6": e[1],
        "K7": ONE_FRAME if one_frame else _ratio(e[1], e[-1], "last"),
        "K8": class_volume_mm3,
        "K9": variation,
        "K10": _ratio(variation, peak, "peak") if peak > 0 else NO_ENHANCEMENT,
    }


def measure_variance(variance: Curve, times_s: Curve | None) -> Measures:
    if np.isnan(variance).any():
        return undefined("E", Undefined("a variance needs two voxels"))
    measures = _peak_and_rates(variance, times_s, Undefined("all voxels enhance alike"))
    return dict(zip(("E1", "E2", "E3", "E4"), measures, strict=True))


def _peak_and_rates(
    curve: Curve, times_s: Curve | None, never_rises: Undefined
) -> tuple[float, Measure, Measure, Measure]:
    """The highest post-contrast value, its time, the mean rise to it and the mean fall from it."""
    top, last = 1 + int(np.argmax(curve[1:])), len(curve) - 1
    peak = curve[top]
    if peak <= 0:
        return peak, never_rises, never_rises, never_rises
    if times_s is None:
        return peak, NO_TIMES, NO_TIMES, NO_TIMES
    fall = 0.0 if top == last else (peak - curve[last]) / (times_s[last] - times_s[top])
    return peak, times_s[top], peak / times_s[top], ONE_FRAME if last == 1 else fall


def _rate_variation(e: Curve, times_s: Curve | None) -> Measure:
    if len(e) == 2:
        return ONE_FRAME
    if times_s is None:
        return NO_TIMES
    slopes = np.diff(e) / np.diff(times_s)
    return np.sum(abs(np.diff(slopes)) / ((times_s[2:] - times_s[:-2]) / 2))


def _ratio(numerator: Measure, enhancement: float, which: str) -> Measure:
    if isinstance(numerator, Undefined):
        return numerator
    return numerator / enhancement if enhancement else Undefined(f"the {which} enhancement is 0")
