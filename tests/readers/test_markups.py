"""3D Slicer's points and boxes."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sureness import InputError
from sureness.readers.markups import read_markup

RAS, LPS = [10.5, -20.0, 30.0], [-10.5, 20.0, 30.0]


def write_json(folder, *markups):
    (folder / "a.mrk.json").write_text(json.dumps({"markups": markups}))
    return folder / "a.mrk.json"


def points(*positions, system="LPS"):
    placed = [{"position": position} for position in positions]
    return {"type": "Fiducial", "coordinateSystem": system, "controlPoints": placed}


@pytest.mark.parametrize(("system", "position"), [("RAS", RAS), ("LPS", LPS)])
def test_json_points(system, position, tmp_path):
    markup = points(position, system=system)
    markup["controlPoints"].append({"position": "", "positionStatus": "undefined"})
    seed, corners = read_markup(write_json(tmp_path, markup))
    assert (seed.tolist(), corners) == (RAS, None)


@pytest.mark.parametrize(("system", "xyz"), [("RAS", RAS), ("0", RAS), ("LPS", LPS), ("1", LPS)])
def test_fcsv(system, xyz, tmp_path):
    lines = [
        "# Markups fiducial file version = 4.11",
        f"# CoordinateSystem = {system}",
        "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID",
        f'1,{xyz[0]},{xyz[1]},{xyz[2]},0,0,0,1,1,1,0,"Läsion, links",,',
    ]
    (tmp_path / "a.fcsv").write_bytes("\r\n".join(lines).encode("cp1252"))
    assert read_markup(tmp_path / "a.fcsv").seed_ras.tolist() == RAS


def test_a_box_whose_axes_are_the_columns_of_its_orientation(tmp_path):
    turned = [0, 0, 1, 1, 0, 0, 0, 1, 0]
    box = {"type": "ROI", "center": LPS, "size": [2, 4, 6], "orientation": turned}
    seed, corners = read_markup(write_json(tmp_path, box))
    assert_allclose(seed, RAS)
    assert_allclose(np.ptp(corners, axis=0), [6, 2, 4])
    assert read_markup(write_json(tmp_path, box, points([0, 0, 1]))).seed_ras.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("markup", "message"),
    [
        (points(LPS, RAS), "2 point"),
        (points(), "0 point"),
        (points(LPS, system="IJK"), "RAS or LPS"),
        (points([1, 2]), "not valid"),
        (points([1, 2, float("nan")]), "not finite"),
    ],
)
def test_unusable_markups_are_refused(markup, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_markup(write_json(tmp_path, markup))
