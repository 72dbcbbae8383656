import numpy as np
import pandas as pd
import pytest

from sureness.catalogue import BY_COLUMN
from sureness.errors import InputError
from sureness.recipe import FIRST_RELEASE, recipe_of
from sureness.settings.features import FeatureSettings
from sureness.tables.loading import dataset_from_arrays, load_new_lesions
from tests.tables.samples import lesions, load, our_table, save

RECIPE = recipe_of(FeatureSettings())
OLD = our_table()
NEW = our_table(14).assign(
    recipe=RECIPE, motion_mm=np.linspace(0, 2, 14), id=list("abcdefghijklmn")
)
Y = OLD.diagnosis == "malignant"


@pytest.fixture(params=["file", "frame", "X", "new file", "new frame"])
def recipe_in(request, tmp_path):
    def read(table):
        if request.param == "X":
            return dataset_from_arrays(table, table.diagnosis == "malignant").recipe
        given = save(table, tmp_path / "t.csv") if "file" in request.param else table
        if "new" in request.param:
            return load_new_lesions(given, [table.columns[5]]).recipe
        return load(given).summary()["recipe"]

    return read


def test_a_table_has_the_recipe_of_its_measured_rows(recipe_in):
    assert recipe_in(NEW) == RECIPE
    assert recipe_in(OLD) == FIRST_RELEASE
    assert recipe_in(lesions()) is None
    assert recipe_in(pd.concat([NEW, OLD.assign(status="failed")])) == RECIPE
    assert recipe_in(pd.concat([NEW, OLD[["id", "diagnosis"]]])) == RECIPE


def test_a_users_own_recipe_does_no_harm(recipe_in):
    assert recipe_in(OLD.assign(recipe=np.resize(["AC-T", "TC", ""], 12))) == FIRST_RELEASE
    assert recipe_in(lesions().assign(recipe=np.resize(["AC-T", "TC"], 12))) is None


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (OLD, "definitions 2 and 1"),
        (OLD.assign(recipe=recipe_of(FeatureSettings(grey_levels=64))), "grey_levels 32 and 64"),
    ],
)
def test_mixed_recipes_are_refused(other, cause, recipe_in):
    with pytest.raises(InputError, match=f"{cause}.*Extract all the lesions again"):
        recipe_in(pd.concat([NEW, other]))


def test_bare_features_have_no_recipe(from_file):
    assert dataset_from_arrays(OLD[list(BY_COLUMN)], Y).recipe is None
    assert dataset_from_arrays(OLD[list(BY_COLUMN)].to_numpy(), Y).recipe is None
    assert from_file(OLD[["diagnosis", "S1_volume"]]).recipe is None
    assert from_file(lesions().rename(columns={"skew": "T1_contrast"})).recipe is None


def test_motion_is_no_feature():
    assert list(load(NEW, features="*").features) == list(BY_COLUMN)
    assert list(load(NEW[["diagnosis", "motion_mm", "S1_volume"]]).features) == ["S1_volume"]
