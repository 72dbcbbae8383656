"""A clinical DICOM study and a seed to 38 features, beside SimpleITK and scikit-fuzzy.

The peers only read and cluster, by the published method: they are given the lesion's box, correct
no motion and compute no features. Their curve is checked against our published option.
"""

import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.uid import generate_uid
from scipy import ndimage
from scipy.spatial.distance import cdist
from skfuzzy import cmeans

from benchmarks.timing import SHARED_DATA, Row, best_time
from sureness import FeatureSettings, extract_features, read_study, segment

SEED_LPS = (-92.67, -106.69, -40.61)
N_SLICES = 160
THINNING = 0.75
"""Brings the lesion to about 8,000 voxels."""


def write_whole_study(folder: Path) -> Path:
    """duke-153 with its real headers, in thinner slices, mirrored out to the exam's 160."""
    with tarfile.open(SHARED_DATA / "studies" / "duke-153.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    for series in (folder / "duke-153").iterdir():
        files = sorted(series.iterdir())
        slices = list(map(pydicom.dcmread, files))
        images = np.array([item.pixel_array for item in slices])
        top, bottom = (float(slices[end].ImagePositionPatient[2]) for end in (0, -1))
        for file in files:
            file.unlink()
        last = len(slices) - 1
        places = last / 2 + THINNING * (np.arange(N_SLICES) - N_SLICES // 2)
        for number, place in enumerate(places, 1):
            below, share = divmod(last - abs(place % (2 * last) - last), 1)
            item = slices[int(below)]
            image = (1 - share) * images[int(below)] + share * images[min(int(below) + 1, last)]
            item.PixelData = image.round().astype("<u2").tobytes()
            item.LargestImagePixelValue = int(image.max())
            item.InstanceNumber, item.SOPInstanceUID = number, generate_uid()
            depth = f"{top + (bottom - top) * place / last:.10f}"
            item.SliceLocation = item.ImagePositionPatient[2] = depth
            item.save_as(series / f"1-{number:03}.dcm", enforce_file_format=True)
    return folder / "duke-153"


def ours(folder: Path):
    study = read_study(folder)
    lesion = segment(study, seed_lps=SEED_LPS)
    return study, lesion, extract_features(study, lesion)


def read_with_simpleitk(folder: Path):
    """As (frame, i, j, k)."""
    frames = []
    for series in sorted(folder.iterdir(), key=lambda path: int(path.name.split(".")[0])):
        image = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(series))
        frames.append(sitk.GetArrayFromImage(image).T)
    return frames


def in_box(frames, box):
    return np.array([frame[box] for frame in frames], float)


def segmentation_problem(signal, seed):
    """Each voxel's enhancement, and two prototypes to start from."""
    near = tuple(slice(index - 2, index + 3) for index in seed)
    gain = (signal[1:] - signal[0]) / np.maximum(signal[0], np.median(signal[0][near]))
    points = gain.reshape(len(gain), -1).T
    ranked = points[points.mean(axis=1).argsort()]
    return points, np.array(
        [ranked[: len(ranked) // 2].mean(0), ranked[-len(ranked) // 100 :].mean(0)]
    )


def kinetic_problem(curves):
    """The lesion's curves, and a prototype from each group of 80 by first enhancement."""
    gain = curves[1:].mean(axis=0) - curves[0]
    curves = curves[
        :, curves[0] >= 0.75 * np.median(curves[0, gain >= np.quantile(gain, 0.99) / 2])
    ]
    points = curves.T[np.lexsort((*curves[::-1], curves[1] / curves[0]))]
    n_classes = len(points) // 80
    groups = np.split(points, np.arange(1, n_classes) * len(points) // n_classes)
    return points, np.array([group.mean(axis=0) for group in groups])


def memberships(points, prototypes):
    closeness = 1 / np.maximum(cdist(prototypes, points, "sqeuclidean"), 1e-30)
    return closeness / closeness.sum(axis=0)


def count_iterations(points, prototypes) -> int:
    """Under our stopping rule, which scikit-fuzzy lacks, so that both do the same work."""
    for count in range(1, 301):
        weights = memberships(points, prototypes) ** 2
        previous, prototypes = prototypes, weights @ points / weights.sum(axis=1, keepdims=True)
        if np.linalg.norm(prototypes - previous) < 1e-5 * np.linalg.norm(prototypes):
            return count
    return count


def cluster(points, start, n_iterations):
    return cmeans(points.T, len(start), 2, 0, n_iterations, init=memberships(points, start))[:2]


def measure() -> list[Row]:
    with TemporaryDirectory() as scratch:
        folder = write_whole_study(Path(scratch))
        n_files = len(list(folder.rglob("*.dcm")))
        seconds, (study, lesion, features) = best_time(lambda: ours(folder), 5)
        as_published = FeatureSettings(curve="single-class", correct_motion=False)
        published = extract_features(study, lesion, settings=as_published)
        reading_seconds, _ = best_time(lambda: read_study(folder), 5)
        peer_reading_seconds, frames = best_time(lambda: read_with_simpleitk(folder))
        for number, frame in enumerate(frames):
            np.testing.assert_array_equal(study.signal[number], frame)

    box = study.grid.widen(lesion.box, 3)
    signal, mask = in_box(frames, box), lesion.mask_in(box)
    seed = study.grid.crop(box).to_voxel(np.multiply(SEED_LPS, [-1, -1, 1])).round().astype(int)
    problems = segmentation_problem(signal, seed), kinetic_problem(signal[:, mask])
    counts = [count_iterations(*problem) for problem in problems]
    clustering_seconds, ((_, shares), (prototypes, _)) = best_time(
        lambda: [cluster(*problem, count) for problem, count in zip(problems, counts, strict=True)],
        2,
    )

    parts, _ = ndimage.label(shares[1].reshape(mask.shape) >= 0.5)
    outline = ndimage.binary_fill_holes(parts == parts[tuple(seed)])
    dice = 2 * np.sum(outline & mask) / (outline.sum() + mask.sum())
    first_enhancement = np.max(prototypes[:, 1] / prototypes[:, 0] - 1)
    gap = abs(published["K6_first_enhancement"] / first_enhancement - 1)
    if not (np.isfinite(list(features.values())).all() and dice > 0.8 and gap < 0.01):
        raise AssertionError(f"The answers differ: Dice {dice:.2f}, K6 by {gap:.1e}.")
    return [
        Row(
            f"{n_files} DICOM files and a seed to 38 features, {mask.sum():,} voxels",
            seconds,
            "SimpleITK's reading and scikit-fuzzy's two clusterings",
            peer_reading_seconds + clustering_seconds,
            f"Dice {dice:.2f}; K6 within {gap:.0e}",
        ),
        Row(
            "Of which opening the study, whose voxels are read on demand",
            reading_seconds,
            "SimpleITK's reading of all voxels",
            peer_reading_seconds,
            "equal voxels",
        ),
    ]
