"""The peers' side of `features`, run by each peer's own Python.

Usage: python -m benchmarks.features_peers PEER LESION.npz ... prints a line of JSON for each.
"""

import json
import logging
import sys

import numpy as np

from benchmarks.timing import best_time

GREY_LEVELS = 32


def pictologics(image, mask, spacing):
    from pictologics import Image
    from pictologics.features import calculate_glcm_features, calculate_morphology_features
    from pictologics.preprocessing import discretise_image

    image, mask = image.astype(float), mask.astype(np.uint8)  # the types of its fastest paths
    outline = Image(mask, spacing, (0, 0, 0))

    def work():
        levels = discretise_image(image, "FBN", mask, n_bins=GREY_LEVELS)
        texture = calculate_glcm_features(levels, mask, GREY_LEVELS)
        return calculate_morphology_features(outline) | texture

    return work, {
        "S1": "volume_voxel_counting_YEKZ",
        "T1": "contrast_ACUI",
        "T2": "correlation_NI2N",
        "T3": "difference_entropy_NTRS",
        "T4": "difference_variance_D3YU",
        "T5": "angular_second_moment_8ZQL",
        "T6": "joint_entropy_TU9B",
        "T7": "inverse_difference_IB1Z",
        "T8": "information_correlation_1_R8DG",
        "T9": "information_correlation_2_JN9H",
        "T11": "sum_average_ZGXS",
        "T12": "sum_entropy_P6QZ",
        "T13": "sum_variance_OEEB",
        "T14": "joint_variance_UR99",
    }


def pyradiomics(image, mask, spacing):
    import SimpleITK as sitk
    from radiomics import setVerbosity
    from radiomics.glcm import RadiomicsGLCM
    from radiomics.shape import RadiomicsShape

    setVerbosity(logging.ERROR)
    images = [sitk.GetImageFromArray(array) for array in (image.astype(float), mask.astype("u1"))]
    for each in images:
        each.SetSpacing(spacing[::-1])
    texture = {
        "T1": "Contrast",
        "T2": "Correlation",
        "T3": "DifferenceEntropy",
        "T4": "DifferenceVariance",
        "T5": "JointEnergy",
        "T6": "JointEntropy",
        "T7": "Id",
        "T8": "Imc1",
        "T9": "Imc2",
        "T10": "MCC",
        "T11": "SumAverage",
        "T12": "SumEntropy",
        "T13": "ClusterTendency",
        "T14": "SumSquares",
    }
    shape = ["VoxelVolume", "SurfaceArea", "Maximum3DDiameter", "Sphericity", "SurfaceVolumeRatio"]

    def work():
        values = {}
        for kind, names in ((RadiomicsShape, shape), (RadiomicsGLCM, texture.values())):
            # No weighting merges the 13 directions into one matrix.
            family = kind(*images, binCount=GREY_LEVELS, weightingNorm="no_weighting")
            for name in names:
                family.enableFeatureByName(name)
            values |= family.execute()
        return values

    return work, {"S1": "VoxelVolume"} | texture


if __name__ == "__main__":
    prepare = {"pictologics": pictologics, "PyRadiomics": pyradiomics}[sys.argv[1]]
    for path in sys.argv[2:]:
        lesion = np.load(path)
        work, names = prepare(lesion["image"], lesion["mask"], tuple(lesion["spacing"].tolist()))
        # As many runs as fit in two seconds, and no more than our own.
        first, _ = best_time(work, repeats=2)
        seconds, values = best_time(work, min(int(lesion["repeats"]), 2 + int(2 / first)))
        print(json.dumps([seconds, {code: float(values[name]) for code, name in names.items()}]))
