import numpy as np
import pytest

from sureness.segmentation.seeded import segment
from tests.segmentation.balls import CENTRE, R, X, Y, Z, study_of

DOUBTFUL = {
    "edge of the image": (R <= 28, {}),
    "surroundings enhance": (np.where(R <= 8, 1, 0.5), {}),
    "edge is unclear": (1.5 / (1 + (R / 5) ** 1.2), {}),
    "Another enhancing mass": ((R <= 5) | (np.sqrt((X - 15) ** 2 + Y**2 + Z**2) <= 5), {}),
    "slow and weak": (R <= 8, {"curve": np.array([0, 0.3, 0.5, 0.6])}),
    "enhances little": ((R <= 18) & (R > 16.4), {}),
    "too small": (R <= 1.55, {"noise": 1}),
    "long and thin": ((np.hypot(Y, Z) < 1.7) & (abs(X) < 20), {}),
    "was cut off": ((R <= 3.5) | (np.hypot(Y - 3, Z) < 1.7) | (np.hypot(X + 3, Y) < 1.7), {}),
    "skin or nipple": ((R <= 4) | (Y > 3.5), {"baseline": np.where(Y + 0 * R < 5.5, 100, 0)}),
}


@pytest.mark.parametrize("doubt", DOUBTFUL)
def test_a_doubtful_outline_says_why(doubt):
    uptake, options = DOUBTFUL[doubt]
    assert doubt in " ".join(segment(study_of(uptake, **options), seed_voxel=CENTRE).flags)
