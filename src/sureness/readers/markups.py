"""Points and boxes saved by 3D Slicer."""

import csv
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureness.errors import InputError
from sureness.image import LPS_TO_RAS, UNIT_CUBE
from sureness.readers.paths import StrPath, unreadable

Points = NDArray[np.float64]

_TO_RAS = {"RAS": np.ones(3), "0": np.ones(3), "LPS": LPS_TO_RAS, "1": LPS_TO_RAS}


class Markup(NamedTuple):
    seed_ras: Points
    corners_ras: Points | None
    """The eight corners of a box, if one was drawn."""


def read_markup(path: StrPath) -> Markup:
    """One point, one box, or one of each. A box alone is seeded at its centre."""
    path = Path(path)
    parse = {".json": _parse_json, ".fcsv": _parse_fcsv}.get(path.suffix.lower())
    if parse is None:
        raise InputError(f"{path} is not a 3D Slicer markups file (.mrk.json or .fcsv).")
    try:
        # Only labels, which we do not read, can hold other than ASCII.
        points, boxes = parse(path.read_text("utf-8-sig", errors="replace"), path)
    except OSError as error:
        raise unreadable(path, error) from error
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError, csv.Error) as error:
        raise InputError(f"{path} is not valid 3D Slicer markups. Save it again.") from error
    if len(points) > 1 or len(boxes) > 1 or not (points or boxes):
        raise InputError(
            f"{path} holds {len(points)} point(s) and {len(boxes)} box(es). "
            "Save one point, one box, or one of each, in a file for each lesion."
        )
    if not all(np.isfinite(marks).all() for marks in points + boxes):
        raise InputError(f"{path} has coordinates that are not finite. Place the mark again.")
    return Markup(points[0] if points else boxes[0].mean(axis=0), boxes[0] if boxes else None)


def _to_ras(system: str, path: Path) -> Points:
    if system.upper() not in _TO_RAS:
        raise InputError(f"{path} must be in RAS or LPS coordinates. Save it again from Slicer.")
    return _TO_RAS[system.upper()]


def _vector(values: Any) -> Points:
    return np.array(values, float).reshape(3)


def _parse_json(content: str, path: Path) -> tuple[list[Points], list[Points]]:
    points, boxes = [], []
    for markup in json.loads(content)["markups"]:
        to_ras = _to_ras(markup.get("coordinateSystem", "LPS"), path)
        if markup["type"] == "ROI":
            rotation = np.reshape(markup.get("orientation", np.eye(3)), (3, 3))
            offsets = (UNIT_CUBE - 0.5) * _vector(markup["size"]) @ rotation.T
            boxes.append((_vector(markup["center"]) + offsets) * to_ras)
        elif markup["type"] == "Fiducial":
            points += [
                _vector(point["position"]) * to_ras
                for point in markup.get("controlPoints", [])
                if point.get("positionStatus", "defined") == "defined"
            ]
    return points, boxes


def _parse_fcsv(content: str, path: Path) -> tuple[list[Points], list[Points]]:
    lines = [line for line in content.splitlines() if line.strip()]
    comments = (line[1:].partition("=") for line in lines if line.startswith("#"))
    fields = {key.strip(): value.strip() for key, _, value in comments}
    # Files from before Slicer wrote this field are RAS.
    to_ras = _to_ras(fields.get("CoordinateSystem", "RAS"), path)
    rows = csv.reader(line for line in lines if not line.startswith("#"))
    return [_vector(row[1:4]) * to_ras for row in rows], []
