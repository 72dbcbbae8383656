from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import sureness
from sureness.catalogue import BY_COLUMN
from sureness.recipe import FIRST_RELEASE, recipe_of
from sureness.settings import ExtractionSettings
from sureness.viewer.session import Session
from tests.viewer.studies import LARGE, seeded, write_manifest

COARSE = sureness.FeatureSettings(grey_levels=8, native_grid=True, correct_motion=False)


def model_with(recipe, folder):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 38)), columns=list(BY_COLUMN))
    result = sureness.evaluate(table.assign(recipe=recipe), np.arange(40) % 2, "lda", 50)
    result.save(folder / "out", report=False)
    return folder / "out" / "model.npz"


@pytest.fixture
def manifest(tmp_path):
    return write_manifest(tmp_path, [seeded("a", "axial", LARGE)])


def test_lesions_are_measured_with_the_models_settings(manifest, tmp_path):
    model = model_with(recipe_of(COARSE), tmp_path)
    with closing(Session(manifest, None, ExtractionSettings(), model)) as session:
        shown = session.measures("a", session.lesions("a")[0]["version"])["features"]
    expected = sureness.extract_cohort(manifest, n_jobs=1, **vars(COARSE))[list(BY_COLUMN)]
    assert [row["value"] for row in shown] == pytest.approx(expected.iloc[0].tolist())


@pytest.mark.parametrize(
    ("recipe", "difference"), [(recipe_of(COARSE), "grey_levels"), (FIRST_RELEASE, "definitions")]
)
def test_a_model_of_other_features_is_refused(manifest, tmp_path, recipe, difference):
    with pytest.raises(sureness.InputError, match=f"differ in {difference}"):
        Session(manifest, None, ExtractionSettings(grey_levels=64), model_with(recipe, tmp_path))
