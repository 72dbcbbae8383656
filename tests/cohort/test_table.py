"""From a manifest and its records to a dataset, without any image."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from sureness.catalogue import BY_COLUMN
from sureness.cohort.manifest import read_manifest
from sureness.cohort.records import Record
from sureness.cohort.table import carried_columns, check_cohort, cohort_dataset, feature_table
from sureness.errors import InputError
from sureness.settings import Columns
from sureness.tables.loading import load_dataset
from sureness.tables.writing import csv_bytes

ROWS = pd.DataFrame(
    {
        "id": ["ab", "AB", "007", "7", *"efghijkl"],
        "study": [f"{name}.nii" for name in "aabcdefghijj"],
        "mask": "mask.nii",
        "diagnosis": ["B", "M"] * 6,
    }
)
RECIPE = "definitions=2 grey_levels=32"


def carry(rows, folder, columns, pair=None):
    rows.to_csv(folder / "manifest.csv", index=False)
    manifest = read_manifest(folder / "manifest.csv")
    return carried_columns(manifest, None, columns.group, label=columns.label, pair=pair)


def measure(carried):
    rng = np.random.default_rng(0)
    features = (dict(zip(BY_COLUMN, rng.random(38), strict=True)) for _ in carried.table.id)
    records = {
        i: Record("ok", [], features=next(features), motion_mm=0.5) for i in carried.table.id
    }
    return feature_table(carried.table, records, RECIPE)


@pytest.mark.parametrize("label", ["diagnosis", "case", "status", "patient"])
@pytest.mark.parametrize(
    ("more", "group", "pair", "units"),
    [
        ({}, None, None, "aabcdefghijj"),
        ({"Subject ID": list("abbcdefghijk")}, None, None, "aaacdefghijj"),
        ({"woman": list("abcddefghijk")}, "woman", None, "aacddefghijj"),
        ({"lesion": list("abbcdeeghijk")}, None, "lesion", "aaacdeeghijj"),
    ],
)
def test_run_and_a_later_evaluate_have_the_same_units(label, more, group, pair, units, tmp_path):
    columns = Columns(label=label, positive="M", group=group)
    carried = carry(
        ROWS.rename(columns={"diagnosis": label}).assign(**more), tmp_path, columns, pair
    )
    (tmp_path / "features.csv").write_bytes(csv_bytes(table := measure(carried)))
    at_once = cohort_dataset(carried, table, columns)
    later = load_dataset(
        tmp_path / "features.csv", Columns(label=carried.column(label), positive="M")
    )
    for dataset in (check_cohort(carried, columns), at_once, later):
        assert_array_equal(pd.factorize(dataset.groups)[0], pd.Series(list(units)).factorize()[0])
        assert_array_equal(dataset.ids, ROWS.id)
    pd.testing.assert_frame_equal(at_once.features, later.features, check_exact=True)
    assert at_once.recipe == later.recipe == RECIPE


def test_the_users_columns_give_way_to_ours(tmp_path):
    columns = Columns(label="diagnosis", positive="M")
    carried = carry(ROWS[2:11].assign(Recipe="AC-T", motion_mm="?"), tmp_path, columns)
    table = measure(carried)
    assert "resampling_unit" not in table
    assert (set(table.recipe), set(table.motion_mm)) == ({RECIPE}, {0.5})
    dataset = cohort_dataset(carried, table, columns, categories=["recipe"])
    assert set(dataset.categories["recipe"]) == {"AC-T"}
    assert dataset.groups is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": "K99"}, "no column 'K99'"),
        ({"positive": "X"}, "not 'X'"),
        ({"group": "who"}, "empty"),
    ],
)
def test_slips_show_before_anything_is_measured(options, message, tmp_path):
    columns = Columns(**{"label": "diagnosis", "positive": "M"} | options)
    carried = carry(ROWS.assign(who=["", *"abcdefghijk"]), tmp_path, columns)
    with pytest.raises(InputError, match=message):
        check_cohort(carried, columns, ["field_strength"])
