"""A right breast: a dome of fat and parenchyma under skin, on the pectoral muscle."""

from typing import NamedTuple

import numpy as np

from sureness.image import Grid
from sureness.phantoms.drawing import Image, Point, Rod, axes_mm, random_directions, random_field
from sureness.phantoms.models import Site

SKIN_MM = 2.0
MUSCLE_MM = 12.0
NIPPLE_RADIUS_MM = 4.5
FORWARD = np.array([0.0, 1.0, 0.0])


class Dome(NamedTuple):
    """Half an ellipsoid, whose base lies on the muscle at y = 0."""

    radius_mm: float
    height_mm: float

    @classmethod
    def holding(cls, diameter_mm: float) -> "Dome":
        return cls(max(46.0, 0.8 * diameter_mm + 20), max(72.0, diameter_mm + 40))

    @property
    def base(self) -> Point:
        return np.array([self.radius_mm + 35, 0.0, 0.0])

    @property
    def corners(self) -> tuple[Point, Point]:
        side = self.radius_mm + 4
        return (
            self.base - np.array([side, MUSCLE_MM + 2, side]),
            self.base + np.array([side, self.height_mm + 10, side]),
        )

    @property
    def nipple(self) -> Rod:
        centre = self.base + (self.height_mm + 1) * FORWARD
        return Rod(centre, centre, NIPPLE_RADIUS_MM, NIPPLE_RADIUS_MM)

    def place(self, site: Site, body: list[Rod], rng: np.random.Generator) -> Point:
        """Where the centre of a body goes, so that it touches the site."""
        if site == "central":
            return self.base + 0.42 * self.height_mm * FORWARD + rng.uniform(-7, 7, 3)
        if site == "chest wall":
            contact, outward = self.base + rng.uniform(-5, 5, 3) * [1, 0, 1], -FORWARD
        elif site == "nipple":
            contact, outward = self.nipple.start - NIPPLE_RADIUS_MM * FORWARD, FORWARD
        else:
            semi_axes = np.array([self.radius_mm, self.height_mm, self.radius_mm]) - SKIN_MM
            bearing = np.array([0.75 * rng.choice([-1, 1]), 0.66, 0.0])
            contact, outward = self.base + bearing * semi_axes, bearing / semi_axes
            outward /= np.linalg.norm(outward)
        foremost = max(body, key=lambda lobe: lobe.start @ outward + lobe.start_radius_mm)
        return contact - foremost.start - (foremost.start_radius_mm - 0.5) * outward

    def layers(self, grid: Grid, density: float, rng: np.random.Generator) -> Image:
        """Each voxel's shares of fat, parenchyma, skin and muscle. The rest is air."""
        x, y, z = axes_mm(grid)
        x = x - np.float32(self.base[0])
        across = (x**2 + z**2) / self.radius_mm**2
        along = (np.maximum(y, 1e-3) / self.height_mm) ** 2
        level = np.sqrt(across + along)
        slope = np.sqrt(across / self.radius_mm**2 + along / self.height_mm**2) / level
        # The dome flares at its base, where it meets the skin of the chest.
        depth_mm = (1 - level) / slope + 7 * np.exp(-np.maximum(y, -5) / 5)
        step = float(grid.spacing_mm[0])
        body = _ramp(depth_mm / step)
        under_skin = _ramp((depth_mm - SKIN_MM) / step)
        in_front = _ramp(y / step)
        strands = 0.8 * random_field(grid, 7.0, rng) + 0.6 * random_field(grid, 2.5, rng)
        fatty_edge = np.maximum(1 - np.minimum(depth_mm, y) / 14, 0) ** 2
        gland = _ramp(1.5 * (strands + 4 * density - 2 - 4 * fatty_edge))
        inside = under_skin * in_front
        muscle = under_skin * (1 - in_front) * _ramp((y + MUSCLE_MM) / 3)
        return np.stack([inside * (1 - gland), inside * gland, body - under_skin, muscle])


def vessel(through: Point, heading: Point, radius_mm: float, rng: np.random.Generator) -> list[Rod]:
    """A vessel that winds on for 90 mm each way from a point."""
    rods = []
    for direction in (heading, -heading):
        start = through
        for turn in random_directions(15, rng):
            end = start + 6 * direction
            rods.append(Rod(start, end, radius_mm, radius_mm))
            start, direction = end, direction + 0.3 * turn
            direction = direction / np.linalg.norm(direction)
    return rods


def _ramp(steps: Image) -> Image:
    return np.clip(steps + 0.5, 0, 1)
