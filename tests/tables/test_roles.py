import hashlib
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


def test_a_list_of_features_confirms_no_guessed_identifier(tmp_path):
    table = TABLE.assign(id=[f"MRN{n:07}" for n in range(60)])
    path = save(feature_list_bytes(["skew"], load(table), ""), tmp_path / "list.txt")
    guesses = [hashlib.sha256(f"id {name}".encode()).hexdigest()[:12] for name in table.id]
    assert not any(guess in path.read_text() for guess in guesses)
    remeasured = table.assign(**{name: table[name] * 1.1 for name in FEATURES})
    assert "60 of these 60" in load(remeasured, features=str(path)).notes[0]
    record = f'{{"features": ["skew"], "lesions": "{",".join(guesses[:7])}"}}'
    save(f"skew\n# Chosen with the labels of: {record}\n", path)  # as the first release wrote it
    assert "7 of these 60" in load(remeasured, features=str(path)).notes[0]


def test_a_strong_feature_in_small_classes_is_named_but_runs():
    table = lesions(36).assign(strong=np.arange(36) % 2 + np.linspace(0, 0.95, 36))
    assert "'strong' alone has an AUC of 1.000" in load(table).notes[0]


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


@pytest.mark.parametrize("column", ["id", "patient", "Subject ID", "MRN", "DICOM.PatientName"])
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


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Geburt", 19400101 + 10_000 * RNG.integers(50, size=60) + RNG.integers(27, size=60)),
        ("Hospital Number", RNG.integers(10**6, 10**7, 60)),
        ("account", np.arange(60) * 7_654_321 % 10**7 + 10**7),
        ("NIP", RNG.integers(10**4, 10**5, 60)),
        ("birthdate", RNG.integers(15_000, 30_000, 60)),
        ("born", pd.to_datetime(RNG.integers(9000, size=60), unit="D")),
    ],
)
def test_birth_dates_and_hospital_numbers_are_no_features(name, values, from_file):
    assert list(from_file(TABLE.assign(**{name: values})).features) == FEATURES


def test_large_whole_measurements_are_features(from_file):
    more = {
        "voxels": RNG.integers(300_000, 900_000, 60),
        "f9": RNG.lognormal(14, 1.5, 60).round(),
        "platelets": 1000 * RNG.integers(150, 400, 60),
        "days lived": RNG.integers(15_000, 30_000, 60),
        "pT": RNG.integers(1, 5, 60),
    }
    assert list(from_file(TABLE.assign(**more)).features) == [*FEATURES, *more]


def test_row_order_decides_no_role_and_the_order_of_features_is_kept():
    table = lesions(300).assign(age=RNG.normal(55, 9, 300).round(), Fall=np.arange(300) // 2 + 1)
    for rows in (table.sort_values("age"), table.sample(frac=1, random_state=0)):
        assert list(load(rows).features) == [*FEATURES, "age"]
    for features in ("rate,age,volume", ["rate", "age", "volume", "rate"]):
        assert list(load(table, features=features).features) == ["rate", "age", "volume"]


def test_a_comma_may_be_part_of_a_name(tmp_path):
    table = TABLE.rename(columns={"rate": "rate, early"})
    path = save("skew\n", tmp_path / "my, list.txt")
    assert list(load(table, features=f"rate, early,{path}").features) == ["rate, early", "skew"]


@pytest.mark.parametrize(("n_benign", "n_malignant"), [(100, 19), (19, 19), (8, 60), (8, 8)])
def test_a_label_in_disguise_is_named_in_small_classes_too(n_benign, n_malignant):
    y = np.repeat([False, True], [n_benign, n_malignant])
    table = lesions(len(y)).assign(diagnosis=np.where(y, "malignant", "benign"))
    table["score"] = 10 * y + RNG.random(len(y))
    if len(y) < 20:  # where a true measurement often separates the classes too
        assert "'score' alone" in load(table).notes[0]
    else:
        with pytest.raises(InputError, match="'score' alone"):
            load(table)


@pytest.mark.parametrize("rows", [[3], [3, 8, 20]])
@pytest.mark.parametrize("value", [3.4e38, -1e9, 999_999, 1.7e308, -999, 9999])
def test_a_wild_value_is_named(value, rows, from_file):
    table = TABLE.assign(skew=TABLE["skew"].mask(TABLE.index.isin(rows), value))
    with pytest.raises(InputError, match=r"swamp the others: 'skew' is \S+ for '004'"):
        from_file(table)
    assert "Kept as asked" in from_file(table, features="all,skew").notes[0]


def test_long_tails_and_rounding_errors_are_not_wild():
    tiny = np.where(TABLE.index == 3, 0.4, RNG.normal(size=60) * 1e-16)
    assert not load(TABLE.assign(tail=RNG.lognormal(10, 4, 60), tiny=tiny)).notes


@pytest.mark.parametrize("digits", [3, 17])
@pytest.mark.parametrize("titles", [["Min", "Max", "Mean", "SD"], ["a", "b", "c", "d"], [""] * 4])
def test_summary_rows_are_no_lesions(titles, digits, from_file):
    table = TABLE.assign(diagnosis=MALIGNANT.astype(int), rate=TABLE.rate * 1e7).round(digits)
    below = table[["diagnosis", *FEATURES]].agg(["min", "max", "mean", "std"]).round(digits)
    dataset = from_file(pd.concat([table, below.assign(id=titles)]), positive="1")
    assert_array_equal(dataset.features, table[FEATURES])
    assert [why for _, why in dataset.left_out] == ["a summary of the other rows"] * 4


def test_a_description_below_the_table_and_extremes_above_it_are_no_lesions(from_file):
    table = TABLE.assign(diagnosis=MALIGNANT.astype(int))
    about = table.describe().rename_axis("id").reset_index()[table.columns.drop("site")]
    for parts in ([table, about], [table, about.iloc[[4, 6]]], [about.iloc[[3, 7]], table]):
        dataset = from_file(pd.concat(parts), positive="1")
        assert_array_equal(dataset.features, table[FEATURES])


def test_the_smallest_lesion_and_one_called_max_are_no_summaries():
    table = TABLE.assign(skew=TABLE.volume ** (1 / 3), rate=TABLE.volume ** (2 / 3))
    table = table.sort_values("volume", ascending=False, ignore_index=True)
    assert not load(with_cell(table, 59, "id", "Max")).left_out


@pytest.mark.parametrize("header", [("Feature", "Value"), ("Merkmal", "Wert")])
def test_a_long_table_is_told_to_be_reshaped(header, from_file):
    wide = TABLE.assign(a=RNG.random(60), b=RNG.random(60))
    long = wide.melt(["id", "site", "diagnosis"], var_name=header[0], value_name=header[1])
    long = long.drop(index=[3, 99])  # features that could not be measured
    for group in (None, "id"):
        with pytest.raises(InputError, match=f"'{header[0]}' names the feature.*Reshape"):
            from_file(long, group=group)


def test_a_transposed_table_is_told_to_be_transposed(from_file, tmp_path):
    labels = save(TABLE[["id", "diagnosis"]], tmp_path / "labels.csv")
    turned = TABLE.set_index("id")[FEATURES].T
    slicer = turned.rename_axis("Feature Name").reset_index()
    slicer.insert(0, "Image type", "original")
    for table in (slicer, turned.rename_axis("what").reset_index()):
        with pytest.raises(InputError, match="Transpose"):
            from_file(table, labels=labels)
    with pytest.raises(InputError, match=r"[Tt]ranspose"):
        from_file(TABLE.T.to_csv(header=False))
    with pytest.raises(InputError, match="Transpose"):
        from_file(TABLE.iloc[:, 2:].T.to_csv())


def test_nothing_that_is_stored_names_a_file(tmp_path):
    table = our_table().assign(status=["failed"] + ["ok"] * 11, notes="No DOE/frame.nii.")
    labels = save("Title\n" + table[["id", "diagnosis"]][:-1].to_csv(), tmp_path / "DOE labels.csv")
    chosen = save(feature_list_bytes(["S1"], load(table), ""), tmp_path / "DOE.txt")
    path = save("Title\n" + table.drop(columns="diagnosis").to_csv(), tmp_path / "DOE.csv")
    summary = load(path, labels=labels, features=str(chosen)).summary()
    assert len(summary["notes"]) == 4
    assert "DOE" not in str(summary)
