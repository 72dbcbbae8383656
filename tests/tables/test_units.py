"""Who the patient is: found from the data's shape, and not from a column's name."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits, load_iris, load_wine

from sureness.errors import InputError
from sureness.tables.loading import dataset_from_arrays
from sureness.tables.units import connect
from tests.tables.samples import load

THREE_EACH = np.arange(180) // 3
ONE_OR_TWO = np.sort(np.r_[:70, :35])


def patients(patient, scatter, n_features=20):
    """Noise, with a row for each entry of `patient`."""
    rng, n = np.random.default_rng(0), patient.max() + 1
    values = rng.normal(size=(n, n_features))[patient]
    table = pd.DataFrame(values + scatter * rng.normal(size=values.shape)).add_prefix("f")
    return table.assign(diagnosis=rng.choice(["benign", "malignant"], n)[patient])


def assert_units(dataset, expected):
    assert_array_equal(pd.factorize(dataset.groups)[0], pd.factorize(np.array(expected))[0])


def test_units_are_the_connected_groups():
    links = np.random.default_rng(0).integers(-20, 40, (3, 50)).clip(-1)
    first = np.arange(50)
    for _ in range(50):
        for link in links:
            first = np.array(
                [first[link == c].min() if c >= 0 else f for c, f in zip(link, first, strict=True)]
            )
    assert_array_equal(connect(links, 50), first)
    assert 5 < len(set(first)) < 45


@pytest.mark.parametrize("patient", [THREE_EACH, ONE_OR_TWO], ids=["three", "one or two"])
@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("barcode", "TCGA-AO-{:04}".format),
        ("Wer", "Doe, Jane {}".format),
        ("Mask", "cases/P {}/mask.nii.gz".format),
        ("dossier", lambda n: 2_000_000 + n * 48_271 % 999_983),
        ("Herd", lambda n: 10 + n + n % 7 / 10),
        ("Fall", lambda n: n * 37 % 911),
    ],
)
def test_a_patient_column_is_found_under_any_name(patient, name, form):
    table = patients(patient, 1.0).assign(**{name: list(map(form, patient))})
    for rows in (table, table.sample(frac=1, random_state=0)):
        with pytest.raises(InputError, match=f"--group '{name}'"):
            load(rows)
    assert_units(load(table, group=name), patient)
    assert load(table, exclude=name).groups is None


def test_a_few_repeats_among_unique_codes_are_found():
    patient = np.r_[:60, 3, 9]
    table = patients(patient, 3.0).assign(who=[f"a{n:x}z" for n in patient])
    with pytest.raises(InputError, match="repeats 'a3z', 'a9z', as a patient"):
        load(table)


@pytest.mark.parametrize(
    "form",
    [
        lambda p: [f"{'BCDFGHKLMN'[n % 10]}{'aeiouy'[n // 10]}ssen, Eva" for n in p],
        lambda p: p + 1,
        lambda p: 100 + p * 379 % 4001,
        lambda p: np.where(np.diff(p, prepend=-1), p + 1, np.nan),
    ],
    ids=["names", "serial", "sparse", "merged"],
)
def test_a_tenth_of_the_patients_repeating_is_found(form):
    patient = np.sort(np.r_[:60, 4:60:10])
    with pytest.raises(InputError, match="--group 'Proband'"):
        load(patients(patient, 0.3).assign(Proband=form(patient)))


@pytest.mark.parametrize(("n_patients", "lesions_each"), [(12, 1), (60, 2)])
def test_patients_with_many_slices_are_found(n_patients, lesions_each):
    lesion = np.repeat(np.arange(n_patients * lesions_each), 5)
    table = patients(lesion // lesions_each, 1).assign(
        diagnosis=patients(lesion, 0).diagnosis, who=[f"X{n // lesions_each}" for n in lesion]
    )
    with pytest.raises(InputError, match="--group 'who'"):
        load(table)


@pytest.mark.parametrize(
    ("name", "form"), [("id", "P{}_{}"), ("id", "{}L{}"), ("Mask", "scans/p {}/roi_{}.nii.gz")]
)
def test_a_patient_at_the_start_of_an_identifier_is_found(name, form):
    names = {name: [form.format(n, row % 3) for row, n in enumerate(THREE_EACH)]}
    table = patients(THREE_EACH, 1, 8).assign(**names)
    with pytest.raises(InputError, match=f"'{name}' begins alike"):
        load(table)
    assert len(set(load(table, group=name).groups)) == 180
    unrelated = patients(np.arange(180), 1).sort_values("diagnosis").assign(**names)
    assert load(unrelated).groups is None


def test_two_women_born_on_one_day_are_two_patients():
    born = -12_000 - np.r_[:79, 5] * 7919 % 9973
    table = patients(np.arange(80), 1).assign(**{"Date of Birth (Days)": born})
    table.loc[79, "diagnosis"] = table.diagnosis[5]
    assert load(table).groups is None


@pytest.mark.parametrize("seed", range(5))
def test_sites_that_differ_in_features_and_prevalence_are_no_patients(seed):
    rng = np.random.default_rng(seed)
    site = rng.integers(20, size=200)
    y = rng.random(200) < rng.beta(0.7, 0.7, 20)[site]
    X = pd.DataFrame(rng.normal(size=(200, 20)) + 2 * rng.normal(size=(20, 20))[site])
    X = X.add_prefix("f").assign(
        centre=[f"C{n}" for n in site],
        postcode=[f"SW{n}" for n in rng.integers(500, size=200)],
        extent=[f"{a}x{b}" for a, b in rng.integers(5, 60, (200, 2))],
    )
    assert dataset_from_arrays(X, y).groups is None


@pytest.mark.parametrize("name", ["patient", "Frau"])
def test_merged_cells_belong_to_each_of_their_rows(name, from_file):
    table = patients(THREE_EACH, 1.0)
    table.insert(0, name, [f"P{n}" if row % 3 == 0 else None for row, n in enumerate(THREE_EACH)])
    with pytest.raises(InputError, match=f"'{name}'.*merged"):
        from_file(table)
    with pytest.raises(InputError, match=r"is empty for.*Merged cells"):
        from_file(table, group=name)
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in [list(table), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]:
        book.active.append(row)
    for top in range(2, 182, 3):
        book.active.merge_cells(f"A{top}:A{top + 2}")
    book.save(file)
    with pytest.raises(InputError, match=f"--group '{name}'"):
        from_file(file.getvalue())
    assert_units(from_file(file.getvalue(), group=name), THREE_EACH)


@pytest.mark.parametrize("patient", [THREE_EACH, np.r_[:40, 7]], ids=["all", "one"])
def test_copies_of_rows_are_resampled_together(patient):
    table = patients(patient, 0, 4)
    assert_units(load(table), patient)
    assert "same features" in load(table).notes[0]
    assert_units(dataset_from_arrays(table.iloc[:, :4].to_numpy(), patient % 2), patient)


@pytest.mark.parametrize(
    ("patient", "scatter", "n_features"),
    [
        (THREE_EACH, 0.5, 20),
        (ONE_OR_TWO, 0.3, 20),
        (THREE_EACH, 1, 100),
        (np.arange(240) // 12, 0.3, 10),
    ],
)
def test_near_copies_stop_the_run_until_patients_are_named(patient, scatter, n_features):
    table = patients(patient, scatter, n_features)
    with pytest.raises(InputError, match=r"near copies.*--group"):
        load(table.sample(frac=1, random_state=0))
    assert not load(table.assign(who=patient), group="who").notes
    assert "near copies" in load(table.assign(who=table.index), group="who").notes[0]


@pytest.mark.parametrize("n", [40, 300])
@pytest.mark.parametrize("n_features", [1, 3, 60])
@pytest.mark.parametrize("kind", [lambda z: z, lambda z: np.exp(3 + z / 3).round(), np.round])
def test_what_repeats_without_being_a_patient_runs(n, n_features, kind):
    rng = np.random.default_rng(n + n_features)
    y, site = rng.random(n) < 0.4, rng.integers(n // 8, size=n)
    shifts = rng.normal(size=(n // 8, n_features))[site] + y[:, None] / 2
    X = pd.DataFrame(kind(rng.normal(size=(n, n_features)) + shifts)).add_prefix("f")
    X = X.assign(
        site=[f"S{number}" for number in site],
        grade=rng.integers(1, 4, n),
        age=rng.integers(35, 75, n),
        pT=rng.choice(["T1a", "T1b", "T1c", "T2", "T3", "T4"], n),
        case=np.where(y, "case", "control"),
        histology=np.where(y, rng.choice(list("ABCDE"), n), rng.choice(list("VWXYZ"), n)),
        day=pd.to_datetime(rng.integers(150, size=n) + 200 * y, unit="D").astype(str),
        remark=[f"see note {row}" if row % 3 == 0 else "" for row in range(n)],
    )
    for order in (np.arange(n), np.argsort(X.age), np.lexsort([X.f0, y])):
        dataset = dataset_from_arrays(X.iloc[order], y[order])
        assert dataset.groups is None
        assert list(dataset.features)[n_features:] == ["grade", "age"]
        assert not dataset.left_out


@pytest.mark.parametrize("source", [load_iris, load_wine, load_digits])
def test_real_tables_with_clusters_and_ties_have_no_patients(source):
    X, y = source(return_X_y=True)
    assert dataset_from_arrays(X, y == 1).groups is None


def test_zeros_and_letter_case_do_not_part_a_patient(from_file):
    forms = ["{:03}", "{}", "{}.0"] * 30 + ["P{:03}", "p{}", " P{}"] * 30
    who = [form.format(n) for form, n in zip(forms, THREE_EACH, strict=True)]
    assert_units(from_file(patients(THREE_EACH, 1).assign(who=who), group="who"), THREE_EACH)


def test_a_patient_column_of_the_labels_is_found(from_file, tmp_path):
    table = patients(THREE_EACH, 1.0).assign(id=[f"L{row}" for row in range(180)])
    labels = table[["id", "diagnosis"]].assign(barcode=[f"B{n}" for n in THREE_EACH])
    labels.to_csv(path := tmp_path / "labels.csv", index=False)
    with pytest.raises(InputError, match="--group 'barcode'"):
        from_file(table.drop(columns="diagnosis"), labels=path)


def test_pairs_join_the_units_but_not_two_patients():
    table = patients(np.arange(12), 1).assign(Resampling_Unit=list("aabcdefghijk"))
    pairs = {"categories": {"pair": [0, 1, 1, *[None] * 9]}, "repeats_allowed_by": "pair"}
    y = table.diagnosis == "benign"
    assert_units(dataset_from_arrays(table, y, **pairs), [0, 0, 0, *range(1, 10)])
    with pytest.raises(InputError, match="more than one patient"):
        dataset_from_arrays(table, y, groups=np.arange(12), **pairs)
