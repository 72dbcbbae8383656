"""The kinds of lesion that defeat a simple segmentation, each with a random scan and shape."""

from dataclasses import replace

import numpy as np

from sureness.phantoms.lesions import Phantom, make_phantom
from sureness.phantoms.models import Breast, Mass, Scan, Uptake

KINDS = (
    "plain",
    "heterogeneous",
    "spicules",
    "thin rim",
    "vessels",
    "parenchyma",
    "chest wall",
    "skin",
    "nipple",
    "no fat suppression",
)


def hard_phantom(kind: str, diameter_mm: float, rng: np.random.Generator | int) -> Phantom:
    """Voxels are 0.5 to 1 mm in plane and 1 to 3 mm thick, and noise is 3% to 12%."""
    rng = np.random.default_rng(rng)
    # Large masses get the larger pixels, which keeps their images small.
    pixel_mm = rng.uniform(0.5 if diameter_mm < 40 else 0.8, 1.0)
    scan = Scan(
        spacing_mm=(pixel_mm, pixel_mm, rng.uniform(1.0, 3.0)),
        times_s=(0.0, *np.linspace(rng.uniform(60, 120), 400, rng.integers(2, 6))),
        noise=rng.uniform(0.03, 0.12),
        blur_voxels=rng.uniform(0.0, 0.6),
        margin_mm=(24.0, 24.0, 24.0),
    )
    mass = Mass(
        diameter_mm=diameter_mm,
        lobulation=rng.uniform(0.0, 0.9),
        uptake=Uptake(rng.uniform(1.3, 2.0), rng.uniform(30, 80), rng.uniform(-2e-4, 9e-4)),
    )
    breast = Breast(density=rng.uniform(0.2, 0.9))
    strong = Uptake(rng.uniform(1.0, 1.8), rng.uniform(50, 120))
    match kind:
        case "plain":
            pass
        case "heterogeneous":
            mass = replace(mass, heterogeneity=0.22, grain_mm=rng.uniform(2, 5))
        case "spicules":
            mass = replace(mass, spicules=12, spicule_length_mm=rng.uniform(6, 14))
        case "thin rim":
            mass = replace(mass, rim_mm=rng.uniform(1.5, 3.0))
        case "vessels":
            breast = replace(breast, touching_vessels=2)
        case "parenchyma":
            parenchyma = Uptake(rng.uniform(0.7, 1.0), 200.0)
            breast = replace(breast, density=rng.uniform(0.5, 1.0), parenchyma=parenchyma)
        case "chest wall":
            breast = replace(breast, site=kind, muscle=Uptake(rng.uniform(0.4, 0.8), 120.0))
        case "skin":
            breast = replace(breast, site=kind, skin=strong)
        case "nipple":
            breast = replace(breast, site=kind, nipple=strong, skin=Uptake(0.8, 120.0))
        case "no fat suppression":
            scan = replace(scan, fat_suppressed=False)
        case _:
            raise ValueError(f"{kind!r} is not one of {', '.join(KINDS)}.")
    return make_phantom(mass, breast, scan, rng=rng)
