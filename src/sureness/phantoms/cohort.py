"""A synthetic cohort of benign and malignant masses, scanned before or after biopsy."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import nibabel
import numpy as np
from isal import igzip
from numpy.typing import NDArray
from scipy.special import expit, ndtri

from sureness.files import OutputFolder
from sureness.image import LPS_TO_RAS, Study
from sureness.phantoms.lesions import Phantom, make_phantom
from sureness.phantoms.models import Breast, Mass, Scan, Uptake
from sureness.progress import track

GROUPS = {
    ("benign", "pre-biopsy"): 0.30,
    ("benign", "post-biopsy"): 0.15,
    ("malignant", "pre-biopsy"): 0.17,
    ("malignant", "post-biopsy"): 0.38,
}
"""Shares of the cohort. As in the clinic, cancers are more often biopsied before their MRI."""

SEPARATION = np.array([0.55, 0.95, 0.75, 0.95, 0.65])
"""How far cancers lie from benign masses, in standard deviations of each trait of `_draw_mass`."""

SCAN = Scan(margin_mm=(80.0, 80.0, 14.0))


class PhantomCase(NamedTuple):
    id: str
    diagnosis: str
    condition: str
    phantom: Phantom


def phantom_cohort(n_lesions: int, rng: np.random.Generator | int = 0) -> Iterator[PhantomCase]:
    """The cases one at a time, in random order, with the groups in their fixed shares."""
    rng = np.random.default_rng(rng)
    groups = list(GROUPS)
    ranks = (rng.permutation(n_lesions) + 0.5) / n_lesions
    members = np.searchsorted(np.cumsum(list(GROUPS.values())), ranks)
    malignant = np.array([diagnosis == "malignant" for diagnosis, _ in groups])[members]
    traits = _draw_traits(malignant, rng)
    for n, own in enumerate(rng.spawn(n_lesions)):
        diagnosis, condition = groups[members[n]]
        mass = _draw_mass(traits[n], own)
        if condition == "post-biopsy":
            mass = _biopsied(mass)
        phantom = make_phantom(mass, _draw_breast(own), SCAN, rng=own)
        yield PhantomCase(f"phantom-{n + 1:03}", diagnosis, condition, phantom)


def write_cohort(folder: OutputFolder, n_lesions: int, rng: np.random.Generator | int = 0) -> Path:
    """Write a 4D NIfTI file a case and their manifest, whose path is returned."""
    manifest = io.StringIO()
    rows = csv.writer(manifest)
    rows.writerow(["id", "study", "seed_l", "seed_p", "seed_s", "times", "diagnosis", "biopsy"])
    times = " ".join(f"{time:g}" for time in SCAN.times_s)
    for case in track(phantom_cohort(n_lesions, rng), n_lesions, "Drawing phantoms"):
        name = f"studies/{case.id}.nii.gz"
        folder.write(name, _nifti_bytes(case.phantom.study))
        seed_lps = np.round(case.phantom.seed_ras * LPS_TO_RAS, 2)
        rows.writerow([case.id, name, *seed_lps, times, case.diagnosis, case.condition])
    folder.write("manifest.csv", manifest.getvalue().encode())
    return folder.path / "manifest.csv"


def _draw_traits(malignant: NDArray[np.bool_], rng: np.random.Generator) -> NDArray[np.float64]:
    """Each class takes evenly spaced quantiles in random order, so every cohort is as separable."""
    traits = np.outer(malignant - 0.5, SEPARATION)
    for members in (malignant, ~malignant):
        ranks = rng.random(traits[members].shape).argsort(axis=0)
        traits[members] += ndtri((ranks + 0.5) / len(ranks))
    return traits


def _draw_mass(traits: NDArray[np.float64], rng: np.random.Generator) -> Mass:
    size, shape, speed, washout, texture = traits
    return Mass(
        diameter_mm=float(np.clip(15 * np.exp(0.28 * size), 8, 32)),
        lobulation=float(expit(1.2 * shape + 0.3)),
        spicules=int(np.clip(6 * shape, 0, 14)),
        spicule_length_mm=6.0,
        uptake=Uptake(
            amplitude=1.6 * np.exp(0.12 * rng.standard_normal()),
            rise_s=55 * np.exp(-0.35 * speed),
            washout_per_s=4e-4 + 4e-4 * washout,
        ),
        heterogeneity=0.13 * np.exp(0.25 * texture),
        grain_mm=2.2 * np.exp(0.15 * rng.standard_normal()),
    )


def _biopsied(mass: Mass) -> Mass:
    """Bleeding and repair coarsen the texture. Size, shape and mean kinetics stay."""
    return replace(mass, grain_mm=1.5 * mass.grain_mm)


def _draw_breast(rng: np.random.Generator) -> Breast:
    return Breast(
        density=rng.uniform(0.3, 0.8), parenchyma=Uptake(rng.uniform(0.2, 0.6), 200.0), vessels=7
    )


def _nifti_bytes(study: Study) -> bytes:
    image = nibabel.Nifti1Image(np.moveaxis(np.asarray(study.signal), 0, -1), study.affine)
    image.header.set_xyzt_units("mm")
    return igzip.compress(image.to_bytes(), compresslevel=1, mtime=0)
