"""Which of a folder's stacks is the dynamic series."""

from typing import NamedTuple

import numpy as np

from sureness.readers.dicom.stacks import Stack
from sureness.readers.geometry import describe_grid, same_grid
from sureness.readers.source import Choice


class Verdict(NamedTuple):
    chosen: Stack | None
    reasons: dict[Stack, str]
    """Why each other stack is left out."""
    problem: str = ""
    """Why none is chosen, as the rest of a sentence that starts with the folder."""


def choose(stacks: list[Stack], choice: Choice) -> Verdict:
    reasons = {stack: why for stack in stacks if (why := _unfit(stack, stacks, choice))}
    fit = [stack for stack in stacks if stack not in reasons]
    for stack in fit:
        # Within an exam only: between two exams the choice is the user's.
        rivals = [other for other in fit if other.acquisition.exam == stack.acquisition.exam]
        own, best = _demerits(stack), min(map(_demerits, rivals))
        if own > best:
            place = next(place for place in range(len(own)) if own[place] > best[place])
            reasons[stack] = _DEMERITS[place].format(stack.described_as)
    candidates = [stack for stack in fit if stack not in reasons]
    if not candidates:
        return Verdict(None, reasons, _nothing_fits(reasons))

    if len(candidates) > 1 and choice.near_ras is not None:
        holding = [stack for stack in candidates if stack.grid.contains(choice.near_ras)]
        if holding:
            reasons |= {s: "does not hold the seed" for s in candidates if s not in holding}
            candidates = holding
    if len(candidates) > 1:
        reasons |= dict.fromkeys(candidates, "one of several candidates")
        return Verdict(None, reasons, _several_fit(candidates))

    (chosen,) = candidates
    problem = _named_apart(chosen, choice) if choice.series else _stray_frame(chosen, stacks)
    return Verdict(chosen, reasons, problem)


def describe(stack: Stack) -> str:
    frames = f"{stack.n_frames} frame{'s' * (stack.n_frames > 1)}"
    return f"{stack.kind}, {frames} of {describe_grid(stack.grid)}"


def _unfit(stack: Stack, stacks: list[Stack], choice: Choice) -> str | None:
    if choice.kind and f" {choice.kind} " not in f" {stack.kind} ":
        return "not the kind asked for"
    # A description settles it only with other evidence, since a protocol can be called anything.
    borne_out = stack.acquisition.derived or stack.n_frames < 2 or len(stack.repeats) < 2
    by_product = stack.acquisition.by_product or (borne_out and stack.described_as)
    if by_product and not choice.series:
        return by_product
    if len(stack.repeats) < 2:
        return "a single slice"
    if stack.n_frames < 2:
        return "a derived map" if stack.acquisition.derived else "a single frame"
    # Also where the T1 images make no time series: diffusion is no stand-in for them.
    if not stack.acquisition.t1_weighted and any(map(_is_t1_volume, stacks)):
        return "not T1-weighted"
    return None


def _is_t1_volume(stack: Stack) -> bool:
    acquisition = stack.acquisition
    by_product = acquisition.by_product or stack.described_as
    return acquisition.t1_weighted and not by_product and len(stack.repeats) > 1


_DEMERITS = (
    "described as {}",
    "spin echo, where a dynamic series is gradient echo",
    "water or magnitude images are preferred",
    "the original images are preferred",
)


def _demerits(stack: Stack) -> tuple[int, ...]:
    acquisition = stack.acquisition
    component = {"water": 0, "magnitude": 0, "in-phase": 1}.get(acquisition.component, 2)
    processed = acquisition.derived or "MOCO" in acquisition.image_type
    return bool(stack.described_as), acquisition.spin_echo, component, processed


def _nothing_fits(reasons: dict[Stack, str]) -> str:
    lines = dict.fromkeys(f"{stack.name} ({stack.kind}): {why}" for stack, why in reasons.items())
    return (
        f"holds no time series ({'; '.join(list(lines)[:12]) or 'no MR images with positions'}). "
        "A study needs a pre-contrast and a post-contrast image at the same positions. If each "
        "frame is its own series, give their parent folder; if their settings differ, name them "
        "with `series`."
    )


def _several_fit(candidates: list[Stack]) -> str:
    exams = list(dict.fromkeys(stack.acquisition.exam for stack in candidates))
    listed = "; ".join(
        (f"exam {exams.index(stack.acquisition.exam) + 1}, " if len(exams) > 1 else "")
        + f"{stack.name} ({describe(stack)}; {stack.grid.describe_extent()})"
        for stack in candidates[:12]
    )
    if len({stack.name for stack in candidates}) == len(candidates):
        remedy = "Choose one with `series`."
    elif len(exams) > 1:
        remedy = "Give the folder of one exam."
    elif len({stack.kind for stack in candidates}) > 1:
        remedy = "Choose one with `kind` (`image_kind` in a manifest)."
    else:
        remedy = "A seed inside one of them chooses it."
    return f"holds {len(candidates)} time series: {listed}. {remedy}"


def _named_apart(chosen: Stack, choice: Choice) -> str:
    apart = set(choice.series) - {one.series_number for one in chosen.acquisitions}
    if not apart:
        return ""
    return (
        f"has series {' '.join(map(str, sorted(apart)))} on another grid than {chosen.name}, or "
        "of another kind, so they cannot be frames of one study. Correct `series`."
    )


def is_lookalike(stack: Stack, chosen: Stack) -> bool:
    """Whether it would be a frame, but for its settings, description or late start."""
    return (
        stack.n_frames == 1
        and (stack.kind, stack.acquisition.processing)
        == (chosen.kind, chosen.acquisition.processing)
        and same_grid(stack.grid, chosen.grid)
    )


def _stray_frame(chosen: Stack, stacks: list[Stack]) -> str:
    """A frame that was planned, filtered or filed anew, which could be the pre-contrast one."""
    ours = chosen.acquisition
    centre = chosen.grid.to_ras(np.array(chosen.grid.shape) // 2)
    for stack in stacks:
        other = stack.acquisition
        if (
            stack.n_frames == 1
            and stack.kind == chosen.kind
            and not (other.exam == ours.exam and is_lookalike(stack, chosen))
            and stack.grid.shape == chosen.grid.shape
            and np.allclose(stack.grid.spacing_mm, chosen.grid.spacing_mm, rtol=0.01)
            and not (other.by_product or stack.described_as)
            and (ours.derived or not other.derived)
            and other.same_contrast(ours)
            and abs(other.axes_lps[2] @ ours.axes_lps[2]) > 0.9
            and stack.grid.contains(centre)
        ):
            return (
                f"has {stack.name}, acquired like {chosen.name} but at other positions, with "
                "other processing or in another exam. Name the frames with `series`. "
                "If they are on different grids, register them and give them as NIfTI."
            )
    return ""
