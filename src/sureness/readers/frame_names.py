"""Which of a folder's NIfTI or NRRD files are frames, and in what order, by their names."""

import re
from pathlib import Path


def _words(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{alternatives})s?(?![a-z])", re.IGNORECASE)


_MASK = _words("mask|seg|segmentation|label|labelmap|roi")
_NOT_A_FRAME = _words("sub|subtraction|mip|adc|dwi|stir|t2w")
_PRE = _words("pre|precontrast|baseline")
_POST = _words("post|postcontrast")
_WEIGHTING = _words("t[12]w?")


def is_named_as_mask(file: Path) -> bool:
    return bool(_MASK.search(file.name))


def frame_files(files: list[Path]) -> list[Path]:
    """Without masks and other kinds of image, and with `pre` before `post`, against the alphabet.

    A word that is in every name, as in `sub-01`, says nothing.
    """
    counts = [len(_MASK.findall(file.name) + _NOT_A_FRAME.findall(file.name)) for file in files]
    frames = [file for file, count in zip(files, counts, strict=True) if count == min(counts)]
    pre, post = ({file for file in frames if word.search(file.name)} for word in (_PRE, _POST))
    if pre and post:  # so t1 and t2 are weightings, and not time points
        frames = [file for file in frames if file in pre | post or not _WEIGHTING.search(file.name)]
    return sorted(frames, key=lambda file: -len(_PRE.findall(file.name)))
