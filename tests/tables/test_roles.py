from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import fisher_exact

from sureness.catalogue import BY_CODE, BY_COLUMN
from sureness.errors import InputError
from sureness.settings import Columns
from sureness.tables.feature_lists import feature_list_bytes
from sureness.tables.loading import load_dataset
from tests.tables.samples import FEATURES, lesions, load, our_table, save, with_cell

TABLE = lesions(60)
MALIGNANT = (TABLE.diagnosis == "malignant").to_numpy()
RNG = np.random.default_rng(0)


def test_numbers_as_identifiers_stay_text(from_file):
    ids = [f"{10**17 + i}" for i in range(58)] + ["1e3", "007"]
    assert from_file(TABLE.assign(id=ids)).ids.tolist() == ids
    assert from_file(TABLE.drop(columns="id")).ids.tolist() == [str(i + 1) for i in range(60)]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("", range(60)),
        ("Unnamed: 0", RNG.permutation(900)[:60]),
        ("PatientID", RNG.permutation(10**6)[:60]),
        ("Accession no", RNG.permutation(10**6)[:60]),
        ("key", [f"{n:05d}" for n in RNG.permutation(9000)[:60]]),
        ("Nummer", np.arange(60) // 2 + 1000 * MALIGNANT),
        ("Fall", np.arange(60) // 2),
    ],
)
def test_an_identifier_is_never_a_feature(name, values, from_file):
    assert list(from_file(TABLE.assign(**{name: values})).features) == FEATURES


def test_whole_numbers_can_be_features(from_file):
    table = TABLE.assign(voxels=RNG.integers(50, 9000, 60), grade=np.resize([1, 2, 3], 60))
    assert list(from_file(table).features) == [*FEATURES, "voxels", "grade"]


def test_pyradiomics_output(from_file):
    names = ["original_shape_VoxelVolume", "original_glcm_Id", "wavelet-LLH_firstorder_Mean"]
    table = TABLE.rename(columns=dict(zip(FEATURES, names, strict=True))).assign(
        Image="a.nrrd", Label=np.resize([1, 2, 255], 60), age=RNG.uniform(30, 80, 60)
    )
    table["diagnostics_Mask-original_VoxelNum"] = RNG.integers(50, 9000, 60)
    table.loc[4, names] = np.nan
    dataset = from_file(table)
    assert list(dataset.features) == [*names, "age"]
    assert dataset.left_out == (("005", "no feature values"),)
    assert from_file(table, label="Label", positive="2", negative="1").positive.sum() == 19


def test_two_valued_columns_are_left_out_unless_named(from_file):
    table = with_cell(TABLE.assign(PR=RNG.integers(0, 2, 60)), 0, "PR", "")
    assert from_file(table).roles["PR"] == "not used: two values only"
    assert list(from_file(table, features="*").features) == FEATURES
    assert list(from_file(table, features="all,pr").features) == [*FEATURES, "PR"]


def test_every_column_has_a_role_and_a_condition_is_no_feature(from_file):
    dataset = from_file(TABLE.assign(coil=np.resize([4, 8, 16], 60), k=7), categories=["Coil"])
    assert dataset.summary()["roles"] == dict.fromkeys(FEATURES, "feature") | {
        "id": "identifier",
        "site": "not used: text",
        "diagnosis": "label",
        "coil": "category",
        "k": "not used: constant",
    }


def test_in_our_own_table_only_the_38_are_features(from_file):
    table = our_table()
    table.loc[2, ["status", "notes"]] = "rejected", "a vessel"
    table.loc[3, ["status", *BY_COLUMN]] = "failed", *[np.nan] * 38
    dataset = from_file(table)
    assert list(dataset.features) == list(BY_COLUMN)
    assert dataset.left_out == (("003", "rejected: a vessel"), ("004", "failed"))
    assert list(dataset.context) == ["voxel_volume_mm3"]
    assert list(from_file(table.rename(columns=str.upper)).features) == list(BY_COLUMN)


@pytest.mark.parametrize(
    ("features", "exclude", "expected"),
    [
        ("size", None, "S1 S2 S3 S4"),
        ("g1, K2_time_to_peak,tumour age", None, "G1 K2 tumour"),
        ("T*", "T?_*", "T10 T11 T12 T13 T14"),
        (None, "sureness-32", "K9 K10 E1 E2 E3 E4"),
        ("all", "non-size,S4", "S1 S2 S3"),
    ],
)
def test_features_are_chosen_by_name_code_glob_or_preset(features, exclude, expected):
    dataset = load(our_table(), features=features, exclude=exclude)
    assert [name.split("_")[0] for name in dataset.features] == expected.split()


def test_a_default_preset_narrows_only_our_own_table():
    columns = Columns(label="diagnosis", positive="malignant")
    ours = load_dataset(our_table(), columns, default_preset="non-size")
    assert ours.features.shape[1] == 34
    assert BY_CODE["S1"].column in ours.context
    assert list(load_dataset(TABLE, columns, default_preset="non-size").features) == FEATURES


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": "volumes"}, "Did you mean 'volume'"),
        ({"exclude": "x*"}, "Nor is it a file"),
        ({"features": "size"}, "has none of them"),
        ({"exclude": "all"}, "is left as a feature"),
        ({"features": "site"}, "'Zürich' is not a number"),
    ],
)
def test_a_choice_that_matches_nothing_usable_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        load(TABLE, **options)


def test_a_list_of_features_remembers_whose_labels_chose_it(tmp_path):
    chosen = str(save(feature_list_bytes(["skew"], load(TABLE), "Robust"), tmp_path / "list.txt"))
    renamed = load(TABLE[:20].assign(id=range(20)), features=chosen)
    assert list(renamed.features) == ["skew"]
    assert renamed.selection_used_labels
    assert "20 of these 20" in renamed.notes[0]
    assert not load(lesions(40), features=chosen).selection_used_labels


@pytest.mark.parametrize("sign", [1, -1])
def test_a_column_that_gives_the_label_away_stops_the_run(sign):
    table = TABLE.assign(score=sign * MALIGNANT + RNG.random(60))
    for features in (None, "all", "s*"):
        with pytest.raises(InputError, match=r"'score' alone has an AUC of 1\.000"):
            load(table, features=features)
    assert list(load(table, exclude="score").features) == FEATURES
    assert "Kept as asked" in load(table, features="all,score").notes[0]


@pytest.mark.parametrize("cell", ["", "#N/A", "inf", "-Inf", "NaN", "n/a", "#DIV/0!", "1e999"])
def test_missing_values_are_counted_by_class_and_condition(cell, from_file):
    dataset = from_file(with_cell(TABLE, 1, "skew", cell), categories=["site"])
    assert_array_equal(dataset.features["skew"], TABLE["skew"].mask(TABLE.index == 1))
    counts = {entry["level"]: entry["missing_values"] for entry in dataset.missing_values()}
    assert counts == {"benign": 0, "malignant": 1, "Malmö": 1, "Orléans": 0, "Zürich": 0}


@pytest.mark.parametrize("cell", ["see notes", "<0.1", "12 mm", "10²", "0x10", "2021-03-01"])
def test_other_text_is_refused_with_its_place(cell, from_file):
    with pytest.raises(InputError, match=f"row 7, column 'skew': '{cell}' is not a number"):
        from_file(with_cell(TABLE, 5, "skew", cell))


def test_gaps_that_give_the_label_away_stop_the_run():
    table = TABLE.assign(rate=TABLE.rate.mask(MALIGNANT & (TABLE.index < 30)))
    with pytest.raises(InputError, match="'rate' is missing in 0 of 30 'benign' and 15 of 30"):
        load(table)
    assert load(TABLE.assign(rate=TABLE.rate.mask(TABLE.index < 30))).features.shape == (60, 3)


@pytest.mark.parametrize("first", [0, 3, 25])
def test_gaps_stop_the_run_just_where_fishers_test_says(first):
    for second in range(1, 30, 2):
        gaps = TABLE.index // 2 < np.where(MALIGNANT, second, first)
        counts = [[first, 30 - first], [second, 30 - second]]
        p = 2 * min(fisher_exact(counts, side).pvalue for side in ("less", "greater"))
        with pytest.raises(InputError, match="missing") if p < 0.01 else nullcontext():
            load(TABLE.assign(rate=TABLE.rate.mask(gaps)))


def test_duplicate_headers_are_told_apart(from_file):
    table = TABLE.rename(columns={"rate": "skew"})
    with pytest.raises(InputError, match=r"same header.*--exclude 'skew \[column 6\]'"):
        from_file(table)
    assert_array_equal(from_file(table, exclude="skew [column 6]").features, TABLE[FEATURES[:2]])
    with pytest.raises(InputError, match="Several columns are called 'diagnosis'"):
        from_file(TABLE.rename(columns={"site": "diagnosis"}))


@pytest.mark.parametrize("column", ["id", "patient", "Subject ID", "MRN"])
def test_repeated_patients_are_grouped_or_refused(column, from_file):
    table = TABLE.assign(**{column: [f"P{i // 2}" for i in range(60)]})
    with pytest.raises(InputError, match=f"repeats 'P0'.*--group '{column}'"):
        from_file(table)
    with pytest.raises(InputError, match="repeats 'P0'"):
        from_file(table, group="site")
    dataset = from_file(table, group=column)
    assert_array_equal(dataset.groups, table[column])
    assert len(set(dataset.ids)) == 60


def test_paired_rows_may_share_an_identifier():
    table = TABLE.assign(id=np.arange(60) // 2)
    columns = Columns(label="diagnosis", positive="malignant")
    dataset = load_dataset(table, columns, categories=["id"], repeats_allowed_by="id")
    assert dataset.ids[:3].tolist() == ["0", "0", "1"]


def test_every_lesion_needs_its_patient():
    with pytest.raises(InputError, match="empty for '003'"):
        load(with_cell(TABLE, 2, "site", None), group="site")


def test_awkward_shapes_load(from_file):
    wide = pd.DataFrame(RNG.normal(size=(6, 50))).add_prefix("f")
    wide = wide.assign(twin=wide.f0, nearly=1 + 1e-12 * wide.f1, diagnosis=TABLE.diagnosis)
    assert_array_equal(from_file(wide).features, wide.drop(columns="diagnosis"))
    assert load(our_table().assign(K2_time_to_peak=60.0)).features.shape[1] == 38
    untimed = load(our_table().assign(K2_time_to_peak=np.nan))
    assert untimed.notes == ("Left out, because no lesion has a value: 'K2_time_to_peak'.",)
