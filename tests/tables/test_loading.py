import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_breast_cancer

from sureness.errors import InputError
from sureness.tables.loading import dataset_from_arrays, load_new_lesions
from tests.tables.samples import FEATURES, lesions, load, our_table, save

TABLE = lesions()
Y = TABLE.diagnosis == "malignant"


def read_exactly(path):
    return pd.read_csv(path, engine="pyarrow")


def test_duke_tumours(shared):
    path = shared("tables/duke-tumours.csv")
    dataset, expected = load(path, label="ER", positive="1"), read_exactly(path)
    assert dataset.features.shape == (922, 192)
    pd.testing.assert_frame_equal(dataset.features, expected.iloc[:, 6:].astype(float))
    assert_array_equal(dataset.positive, expected.ER == 1)
    assert sum(entry["missing_values"] for entry in dataset.missing_values()) == 467


def test_dukes_clinical_sheet_labels_its_tumours(shared):
    path, sheet = shared("tables/duke-tumours.csv"), shared("tables/duke-clinical.xlsx")
    dataset = load(path, ["Menopause (at diagnosis)"], label="HER2", positive="1", labels=sheet)
    expected = pd.read_excel(sheet, header=1, skiprows=[2], engine="openpyxl")
    assert_array_equal(dataset.positive, expected.HER2 == 1)
    assert set(dataset.categories["Menopause (at diagnosis)"]) == {"0", "1", "2"}
    assert dataset.features.shape == (922, 192)


@pytest.mark.parametrize(
    ("name", "shape", "n_positive"), [("fusco-2022", (54, 192), 33), ("ispy1", (161, 370), 92)]
)
def test_published_radiomics_tables(name, shape, n_positive, shared):
    path = shared(f"tables/{name}.csv.gz")
    dataset = load(path, label="Target", positive="1")
    assert (dataset.features.shape, dataset.positive.sum()) == (shape, n_positive)
    assert_array_equal(dataset.features, read_exactly(path).drop(columns=["ID", "Target"]))


def test_the_wisconsin_table(from_file):
    data = load_breast_cancer(as_frame=True)
    saved = from_file(data.frame.to_csv(), label="target", positive="0")
    for dataset in (saved, dataset_from_arrays(data.frame, data.target == 0)):
        assert_array_equal(dataset.features, data.data)
        assert dataset.positive.sum() == 212


def test_a_frames_columns_get_their_roles_and_the_frame_is_left_alone():
    frame = TABLE.set_index("id")
    before = frame.copy()
    dataset = dataset_from_arrays(
        frame, Y.to_numpy(), groups=np.arange(12) // 2, categories={"condition": frame.site}
    )
    assert list(dataset.features) == FEATURES
    assert_array_equal(dataset.ids, TABLE.id)
    assert_array_equal(dataset.categories["condition"], TABLE.site)
    assert dataset.groups[:3].tolist() == ["0", "0", "1"]
    pd.testing.assert_frame_equal(frame, before)


def test_all_of_an_arrays_columns_are_features():
    X = np.column_stack([np.arange(12), np.arange(12) % 3 == 0, TABLE.volume])
    dataset = dataset_from_arrays(X, Y.astype(int).tolist())
    assert list(dataset.features) == ["x0", "x1", "x2"]
    assert_array_equal(dataset.features, X)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (TABLE, TABLE.diagnosis, "boolean or 0/1"),
        (TABLE, Y + 1, "boolean or 0/1"),
        (TABLE, Y.mask(Y.index == 0), "missing in 1"),
        (TABLE, Y[1:], "one value for each of 12"),
        (TABLE, Y[::-1], "different pandas indexes"),
        (TABLE.volume, Y, "a row a lesion"),
        (TABLE.to_numpy(), Y, "array of numbers"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(X, y, message):
    with pytest.raises(InputError, match=message):
        dataset_from_arrays(X, y)


def test_new_lesions_are_matched_by_name(tmp_path):
    path = save(TABLE.iloc[:, ::-1].rename(columns=str.upper), tmp_path / "new.csv")
    new = load_new_lesions(path, FEATURES, label="diagnosis", positive="malignant")
    pd.testing.assert_frame_equal(new.features, TABLE[FEATURES], check_exact=True)
    assert_array_equal(new.ids, TABLE.id)
    assert_array_equal(new.positive, Y)
    with pytest.raises(InputError, match="lacks 1 of the model's 4 features: 'age'"):
        load_new_lesions(path, [*FEATURES, "age"])


def test_a_code_finds_its_column_and_failed_lesions_are_listed():
    table = our_table().assign(status=["failed"] + ["ok"] * 11)
    new = load_new_lesions(table, ["G2", "S1"])
    assert_array_equal(new.features[1:], table[["G2_irregularity", "S1_volume"]][1:])
    assert new.unmeasured.tolist() == ["failed"] + [""] * 11
    assert not new.rejected.any()
    assert load_new_lesions(table.replace("failed", "Rejected"), ["S1"]).rejected[0]


def test_the_classes_of_new_lesions_are_checked_as_in_training():
    assert_array_equal(load_new_lesions(TABLE, FEATURES, y=Y).positive, Y)
    with pytest.raises(InputError, match="different pandas indexes"):
        load_new_lesions(TABLE[::-1], FEATURES, y=Y)
    asked = {"id": "name", "label": "diagnosis", "positive": "malignant", "if_present": True}
    for table in (TABLE.assign(diagnosis=""), TABLE.drop(columns="diagnosis")):
        assert load_new_lesions(table, FEATURES, **asked).positive is None


def test_classes_alone_make_a_dataset():
    dataset = dataset_from_arrays(None, Y, groups=np.arange(12) // 2)
    assert (dataset.features.shape, dataset.summary()["n_groups"]) == ((12, 0), 6)
    assert dataset_from_arrays(None, [0, 1] * 6).ids.tolist() == [str(n + 1) for n in range(12)]
