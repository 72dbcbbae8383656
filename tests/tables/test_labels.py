import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from sureness.errors import InputError
from tests.tables.samples import FEATURES, lesions, save, with_cell

TABLE = lesions()
MALIGNANT = (TABLE.diagnosis == "malignant").to_numpy()
MEASURED = TABLE[["id", *FEATURES]]
LABELS = TABLE[["id", "diagnosis", "site"]].assign(age=np.linspace(30, 70, 12))[::-1]


@pytest.mark.parametrize(
    ("spellings", "positive"),
    [
        (["B", "M", "b", "m "], "M"),
        (["1", "2"], "2"),
        (["2", "1"], "1"),
        (["no", "yes", "No", "YES"], "Yes"),
        (["FALSE", "TRUE"], "true"),
        (["FALSE", "TRUE"], "1"),
        (["0.0", "1.0", "0", "1"], "1"),
        (["0", "1"], "1.0"),
        (["-", "+"], "+"),
    ],
)
def test_positive_names_the_class(spellings, positive, from_file):
    dataset = from_file(TABLE.assign(diagnosis=np.resize(spellings, 12)), positive=positive)
    assert_array_equal(dataset.positive, MALIGNANT)


def test_of_three_classes_two_are_chosen_and_the_rest_listed(from_file):
    table = with_cell(with_cell(TABLE, 0, "diagnosis", "DCIS"), 1, "diagnosis", "#N/A")
    with pytest.raises(InputError, match=r"'benign' \(5\).*'DCIS' \(1\).*--negative"):
        from_file(table)
    dataset = from_file(table, negative="benign")
    assert dataset.left_out == (("001", "label is another class: DCIS"), ("002", "no label"))
    assert_array_equal(dataset.positive, MALIGNANT[2:])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE, {"positive": "cancer"}, "'benign'.*but not 'cancer'"),
        (TABLE, {"negative": "Malignant"}, "Two different classes"),
        (TABLE[MALIGNANT], {}, "Two different classes"),
        (TABLE, {"label": "diagnoses"}, "Did you mean 'diagnosis'"),
        (TABLE, {"features": "all,diagnosis"}, "is the label"),
    ],
)
def test_a_label_that_does_not_fit_is_refused(table, options, message, from_file):
    with pytest.raises(InputError, match=message):
        from_file(table, **options)


@pytest.fixture
def joined(from_file, tmp_path):
    def join(labels, table=MEASURED, **options):
        return from_file(table, labels=save(labels, tmp_path / "labels.csv"), **options)

    return join


@pytest.mark.parametrize(
    "labels",
    [
        LABELS,
        LABELS.astype({"id": int}),
        LABELS.rename(columns={"id": "Lesion ID"}),
        pd.concat([LABELS, LABELS]),
        ("Pathology\n" + LABELS.to_csv(index=False, sep=";", decimal=",")).encode("cp1252"),
    ],
    ids=["plain", "zeros dropped", "other name", "rows twice", "from Windows"],
)
def test_labels_and_conditions_are_joined_by_identifier(labels, joined):
    dataset = joined(labels, categories=["site"])
    assert_array_equal(dataset.positive, MALIGNANT)
    assert_array_equal(dataset.categories["site"], TABLE.site)
    assert list(dataset.features) == FEATURES
    assert [path.name for path in dataset.sources] == ["table.csv", "labels.csv"]


def test_unmatched_rows_of_both_tables_are_listed(joined):
    dataset = joined(with_cell(LABELS, 2, "id", "999"))
    assert dataset.left_out == (("003", "no row in the table of labels"),)
    assert "1 row(s) of labels match no lesion: '999'." in dataset.notes


def test_identifiers_that_differ_only_in_zeros_stay_apart(joined):
    table, labels = (with_cell(frame, 1, "id", "1") for frame in (MEASURED, LABELS))
    assert_array_equal(joined(labels, table).positive, MALIGNANT)


def test_a_label_for_each_patient_reaches_all_their_lesions(joined):
    table = MEASURED.assign(patient=np.resize(list("abcdef"), 12))
    labels = pd.DataFrame({"Patient": list("abcdef"), "diagnosis": TABLE.diagnosis[:6]})
    assert_array_equal(joined(labels, table, group="patient").positive, MALIGNANT)


def test_a_patient_column_among_the_labels_must_be_used(joined):
    labels = LABELS.assign(patient=np.resize(list("abcdef"), 12))
    with pytest.raises(InputError, match="--group 'patient'"):
        joined(labels)
    assert len(set(joined(labels, group="patient").groups)) == 6


@pytest.mark.parametrize(
    ("labels", "table", "message"),
    [
        (LABELS.assign(id="L" + LABELS.id), MEASURED, "No identifier in column 'id'"),
        (LABELS[:0], MEASURED, "labels.csv has no rows"),
        (LABELS.drop(columns="id"), MEASURED, "Cannot tell how to join"),
        (with_cell(LABELS, 1, "id", "001"), MEASURED, "several rows for '001'"),
        (with_cell(LABELS, 0, "diagnosis", "malignant"), TABLE, "they disagree: '001'"),
    ],
)
def test_a_doubtful_join_is_refused(labels, table, message, joined):
    with pytest.raises(InputError, match=message):
        joined(labels, table)
