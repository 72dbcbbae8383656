"""A synthetic DCE-MRI study of one mass whose outline is known."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from sureness.image import Grid, Lesion, Study
from sureness.phantoms.anatomy import Dome, vessel
from sureness.phantoms.drawing import (
    Image,
    Point,
    Rod,
    coverage,
    random_directions,
    random_field,
)
from sureness.phantoms.models import Breast, Mass, Scan, Uptake

TISSUE_SIGNAL = 100.0
"""Of parenchyma and of the mass, before contrast."""
BLOOD = Uptake(2.4, 12.0, 1.3e-3)
FAT = Uptake(0.04, 150.0)
NECROSIS = Uptake(0.12, 250.0)


class Phantom(NamedTuple):
    study: Study
    truth: Lesion
    """The voxels that are at least half mass, necrosis included."""
    seed_ras: Point
    """The centre of the mass."""


def make_phantom(
    mass: Mass | None = None,
    breast: Breast | None = None,
    scan: Scan | None = None,
    *,
    rng: np.random.Generator | int = 0,
) -> Phantom:
    """By default a lobulated 20 mm mass with washout, in a fat-suppressed axial study."""
    mass, breast, scan = mass or Mass(), breast or Breast(), scan or Scan()
    rng = np.random.default_rng(rng)
    times_s = np.array(scan.times_s, float)
    dome = Dome.holding(mass.diameter_mm)
    lobes = _lobes(mass, rng)
    centre = dome.place(breast.site, lobes, rng)
    lobes = [Rod(lobe.start + centre, lobe.end + centre, *lobe[2:]) for lobe in lobes]
    grid = _field_of_view(dome, centre, mass, scan)

    layers = dome.layers(grid, breast.density, rng)
    signal = _tissue(layers, grid, breast, scan, rng)
    _paint(signal, coverage([dome.nipple], grid), breast.nipple.at(times_s))
    blood = coverage(_vessels(breast, lobes, centre, mass, rng), grid) * (layers[0] + layers[1])
    _paint(signal, blood, BLOOD.at(times_s))
    share = coverage(lobes + _spicules(mass, centre, rng), grid)
    _paint_mass(signal, share, grid, mass, times_s, rng)
    if mass.rim_mm is not None:
        inner = [Rod(a, b, r - mass.rim_mm, r - mass.rim_mm) for a, b, r, _ in lobes]
        _paint(signal, coverage(inner, grid), NECROSIS.at(times_s))

    study = Study(_acquire(signal, scan, rng), grid, times_s)
    return Phantom(study, Lesion.from_mask(share >= 0.5, grid), centre)


def _lobes(mass: Mass, rng: np.random.Generator) -> list[Rod]:
    """Balls around the origin, which overlap into one body."""
    radius = mass.diameter_mm / 2
    offsets = radius * mass.lobulation * rng.uniform(0.4, 0.7, 7)
    centres = [np.zeros(3), *(random_directions(7, rng) * offsets[:, None])]
    radii = [radius * (1 - 0.3 * mass.lobulation), *(radius - 0.8 * offsets)]
    return [Rod(c, c, r, r) for c, r in zip(centres, radii, strict=True)]


def _spicules(mass: Mass, centre: Point, rng: np.random.Generator) -> list[Rod]:
    radius = mass.diameter_mm / 2
    tips = radius + mass.spicule_length_mm * rng.uniform(0.6, 1.0, mass.spicules)
    return [
        Rod(centre + 0.6 * radius * direction, centre + tip * direction, 1.7, 0.6)
        for direction, tip in zip(random_directions(mass.spicules, rng), tips, strict=True)
    ]


def _vessels(
    breast: Breast, lobes: list[Rod], centre: Point, mass: Mass, rng: np.random.Generator
) -> list[Rod]:
    rods = []
    for n, side in enumerate(random_directions(breast.touching_vessels + breast.vessels, rng)):
        heading = np.cross(side, rng.standard_normal(3))
        heading /= np.linalg.norm(heading)
        if n < breast.touching_vessels:
            lobe = max(lobes, key=lambda lobe: lobe.start @ side + lobe.start_radius_mm)
            radius = rng.uniform(0.8, 1.5)
            through = lobe.start + (lobe.start_radius_mm + radius / 2) * side
        else:
            radius = rng.uniform(0.5, 1.1)
            through = centre + (mass.diameter_mm / 2 + rng.uniform(8, 25)) * side
        rods += vessel(through, heading, radius, rng)
    return rods


def _field_of_view(dome: Dome, centre: Point, mass: Mass, scan: Scan) -> Grid:
    reach = mass.diameter_mm / 2 + np.array(scan.margin_mm)
    low = np.floor(np.maximum(centre - reach, dome.corners[0]))
    high = np.minimum(centre + reach, dome.corners[1])
    affine = np.diag([*scan.spacing_mm, 1.0])
    affine[:3, 3] = low
    return Grid(tuple(int(n) + 1 for n in (high - low) / scan.spacing_mm), affine)


def _tissue(
    layers: Image, grid: Grid, breast: Breast, scan: Scan, rng: np.random.Generator
) -> Image:
    """The signal of the breast without its mass, nipple and vessels."""
    times_s = np.array(scan.times_s, float)
    levels = TISSUE_SIGNAL * np.array([0.35 if scan.fat_suppressed else 2.8, 1.0, 0.95, 0.85])
    uptakes = (FAT, breast.parenchyma, breast.skin, breast.muscle)
    gains = levels * np.column_stack([uptake.at(times_s) for uptake in uptakes])
    signal = np.tensordot(gains.astype(np.float32), layers, 1)
    signal *= 1 + 0.15 * random_field(grid, 4.0, rng)
    signal += np.tensordot(levels.astype(np.float32), layers, 1)
    return signal


def _paint(signal: Image, share: Image, enhancement: NDArray[np.float64]) -> None:
    """Mix in a tissue. Its enhancement is one curve, or (frame, voxel) where `share` is not 0."""
    voxels = np.flatnonzero(share > 0)
    flat = signal.reshape(len(signal), -1)
    tissue = TISSUE_SIGNAL * (1 + enhancement.reshape(len(signal), -1))
    flat[:, voxels] += share.ravel()[voxels] * (tissue - flat[:, voxels])


def _paint_mass(
    signal: Image,
    share: Image,
    grid: Grid,
    mass: Mass,
    times_s: NDArray[np.float64],
    rng: np.random.Generator,
) -> None:
    """Its better perfused patches enhance more, and sooner."""
    extent = Lesion.from_mask(share > 0, grid)
    patches = random_field(grid.crop(extent.box), mass.grain_mm, rng)[extent.cropped]
    perfusion = np.exp(mass.heterogeneity * patches)
    _paint(signal, share, perfusion * mass.uptake.at(times_s[:, None] * np.sqrt(perfusion)))


def _acquire(signal: Image, scan: Scan, rng: np.random.Generator) -> NDArray[np.int16]:
    """Blur, then the Rician noise of a magnitude image."""
    for axis in (1, 2):
        if scan.blur_voxels:
            signal = ndimage.gaussian_filter1d(signal, scan.blur_voxels, axis, truncate=3)
    sigma = scan.noise * TISSUE_SIGNAL
    real, imaginary = sigma * rng.standard_normal((2, *signal.shape), np.float32)
    return np.rint(np.sqrt((signal + real) ** 2 + imaginary**2)).astype(np.int16)
