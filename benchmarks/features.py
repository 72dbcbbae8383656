"""Size, shape and texture on a given mask, beside pictologics and PyRadiomics.

Each peer needs an environment of its own, whose Python is named by PICTOLOGICS_PYTHON or
PYRADIOMICS_PYTHON. docs/performance.md says how to make them. Every tool starts from arrays in
memory, and keeps the native grid and 32 levels of equal width.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.ndimage import gaussian_filter

from benchmarks.features_peers import GREY_LEVELS
from benchmarks.timing import Row, best_time
from sureness import FeatureSettings, Grid, Lesion
from sureness.features.geometry import measure_geometry
from sureness.features.texture import measure_texture

DIAMETERS_MM = (10, 25, 60)
SPACING_MM = np.array([0.76, 0.76, 1.1])
SETTINGS = FeatureSettings(grey_levels=GREY_LEVELS, quantisation="equal-width", native_grid=True)
REPEATS = 200


def lumpy_lesion(diameter_mm):
    """A textured image and a lobulated mask, with a few voxels to spare."""
    rng = np.random.default_rng(diameter_mm)
    halves = np.ceil(0.6 * diameter_mm / SPACING_MM).astype(int)
    places = np.meshgrid(*(np.arange(-half, half + 1) for half in halves), indexing="ij")
    radius = np.linalg.norm(np.stack(places, axis=-1) * SPACING_MM, axis=-1) / (diameter_mm / 2)
    lobes = gaussian_filter(rng.normal(size=radius.shape), diameter_mm / 12 / SPACING_MM)
    image = 400 + 300 * gaussian_filter(rng.normal(size=radius.shape), 1)
    return image.astype(np.float32), radius < 1 + 0.15 * np.tanh(lobes / lobes.std())


def ours(image, mask):
    lesion = Lesion.from_mask(mask, Grid(mask.shape, np.diag([*SPACING_MM, 1])))
    texture = measure_texture(image, mask, lesion.box, SPACING_MM, SETTINGS)
    return measure_geometry(lesion.cropped, SPACING_MM) | texture


def in_bits(values):
    """As IBSI's tools give them."""
    entropies = {code: values[code] / np.log(2) for code in ("T3", "T6", "T12")}
    return values | entropies | {"T9": np.sqrt(1 - (1 - values["T9"] ** 2) ** (1 / np.log(2)))}


def run_peer(peer, python, lesions):
    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"{n}.npz") for n in range(len(lesions))]
        for path, (image, mask) in zip(paths, lesions, strict=True):
            np.savez(path, image=image, mask=mask, spacing=SPACING_MM, repeats=REPEATS)
        command = [python, "-m", "benchmarks.features_peers", peer, *paths]
        printed = subprocess.check_output(command, cwd=Path(__file__).parents[1], text=True)
    return map(json.loads, printed.splitlines())


def measure() -> Iterator[Row]:
    lesions = [lumpy_lesion(diameter) for diameter in DIAMETERS_MM]
    own = [best_time(partial(ours, *lesion), REPEATS) for lesion in lesions]
    for peer in ("pictologics", "PyRadiomics"):
        variable = f"{peer.upper()}_PYTHON"
        if variable not in os.environ:
            print(f"{peer} is not timed, since {variable} is not set.", file=sys.stderr)
            continue
        theirs = run_peer(peer, os.environ[variable], lesions)
        for diameter, (_, mask), (seconds, values), (peer_seconds, expected) in zip(
            DIAMETERS_MM, lesions, own, theirs, strict=True
        ):
            # The peers take surface and diameter from a mesh, so those cannot be compared.
            ratios = np.array([in_bits(values)[code] / expected[code] for code in expected])
            np.testing.assert_allclose(ratios, 1, rtol=1e-6, err_msg=f"{peer}: {list(expected)}")
            yield Row(
                f"Size, shape and texture at {diameter} mm ({mask.sum():,} voxels)",
                seconds,
                peer,
                peer_seconds,
                f"Volume and {len(ratios) - 1} textures within {abs(ratios - 1).max():.0e}",
            )
