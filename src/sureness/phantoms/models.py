"""What a phantom is made of: a mass, the breast around it, and the scan."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Site = Literal["central", "chest wall", "skin", "nipple"]


@dataclass(frozen=True)
class Uptake:
    """Relative enhancement: amplitude (1 - exp(-t / rise)) exp(-washout t)."""

    amplitude: float
    rise_s: float
    washout_per_s: float = 0.0

    def at(self, times_s: NDArray[np.float64]) -> NDArray[np.float64]:
        rise = 1 - np.exp(-times_s / self.rise_s)
        return self.amplitude * rise * np.exp(-self.washout_per_s * times_s)


@dataclass(frozen=True, kw_only=True)
class Mass:
    diameter_mm: float = 20.0
    """Of the body, without spicules."""
    lobulation: float = 0.3
    """0 is a ball, and 1 a cluster of lobes."""
    spicules: int = 0
    spicule_length_mm: float = 8.0
    rim_mm: float | None = None
    """Thickness of an enhancing rim around a necrotic centre; None is a solid mass."""
    uptake: Uptake = Uptake(1.6, 45.0, 6e-4)
    heterogeneity: float = 0.1
    """Standard deviation of the enhancement within the mass, over its mean."""
    grain_mm: float = 2.0
    """Size of that variation's patches."""


@dataclass(frozen=True, kw_only=True)
class Breast:
    site: Site = "central"
    """What the mass touches."""
    density: float = 0.5
    """0 is nearly all fat, and 1 nearly all parenchyma."""
    parenchyma: Uptake = Uptake(0.35, 200.0)
    muscle: Uptake = Uptake(0.3, 120.0)
    skin: Uptake = Uptake(0.35, 150.0)
    nipple: Uptake = Uptake(0.8, 120.0)
    vessels: int = 5
    """Vessels that pass the mass at a distance."""
    touching_vessels: int = 0


@dataclass(frozen=True, kw_only=True)
class Scan:
    spacing_mm: tuple[float, float, float] = (1.0, 1.0, 2.0)
    times_s: tuple[float, ...] = (0.0, 60.0, 150.0, 240.0, 330.0)
    """The injection is at 0."""
    noise: float = 0.05
    """Standard deviation, over the parenchyma's signal before contrast."""
    blur_voxels: float = 0.4
    """Standard deviation of the point spread, beyond the voxel's own width."""
    fat_suppressed: bool = True
    margin_mm: tuple[float, float, float] = (30.0, 30.0, 20.0)
    """How far the image extends beyond the mass's body, unless the breast ends first."""
