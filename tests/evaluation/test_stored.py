import re
import tracemalloc
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import sureness
from sureness import FeatureSettings, InputError
from sureness.evaluation.stored import model as stored
from sureness.recipe import FIRST_RELEASE, recipe_of
from tests.evaluation.cases import cohort

OLD = Path(__file__).parent / "format_1"
TABLE = pd.read_csv(OLD / "features.csv")
Y = TABLE.diagnosis == "malignant"
TODAY = recipe_of(FeatureSettings())


def expected(name):
    return pd.read_csv(OLD / name, keep_default_na=False)


def reloaded(result, folder):
    result.save(folder, report=False)
    return sureness.load_model(folder / "model.npz")


def test_a_format_1_model_gives_the_predictions_that_it_gave():
    model = sureness.load_model(OLD / "model.npz")
    assert model.stored.recipe == FIRST_RELEASE
    for table in (OLD / "features.csv", TABLE):
        # The last bit depends on the processor.
        assert_frame_equal(model.predict(table), expected("predictions.csv"), rtol=1e-12, atol=0)


def test_format_1_outputs_give_the_analysis_that_they_gave():
    result = sureness.summarize(OLD / "outputs.npz")
    assert_frame_equal(result.lesions, pd.read_csv(OLD / "lesions.csv"), check_dtype=False)
    sentences = re.findall(r"The classifier .*?\. ", (OLD / "methods.txt").read_text())
    assert len(sentences) == 3 and all(sentence in result.methods for sentence in sentences[:2])
    assert "estimator built from GaussianNB." in result.methods
    assert list(result.analysis.bootstrap.methods.values()) == ["lda", "svm", "GaussianNB()"]
    assert result.analysis.baseline and len(result.subgroups) == 6


def test_a_format_1_model_refuses_todays_features():
    with pytest.raises(InputError, match=r"definitions \(1 in the model.*train the model again"):
        sureness.load_model(OLD / "model.npz").predict(TABLE.assign(recipe=TODAY))


def test_every_route_to_a_prediction_refuses_other_settings(tmp_path):
    table, other = (TABLE.assign(recipe=recipe_of(FeatureSettings(grey_levels=n))) for n in (32, 8))
    result = sureness.evaluate(table, Y, "lda", 20)
    model = reloaded(result, tmp_path)
    assert not model.predict(table).notes.str.contains("recipe").any()
    for route in (
        lambda: result.predict(other),
        lambda: model.predict(other),
        lambda: model.validate(other, Y),
        lambda: sureness.evaluate(table, Y, "lda", 20, predict=other),
    ):
        with pytest.raises(InputError, match=r"grey_levels \(32 in the model, 8 here\)"):
            route()


def test_a_recipe_that_cannot_be_checked_is_noted():
    stated, bare = TABLE.assign(recipe=TODAY), TABLE.filter(regex=r"^[A-Z]\d")
    for trained, new in ((stated, bare), (bare, stated)):
        model = sureness.evaluate(trained, Y, "lda", 20).model
        assert model.predict(new).notes.str.contains("could not be checked").all()
        assert "could not be checked" in model.validate(new, Y).notes[-1]


def whole_numbers(n, n_features, first_id, seed):
    """Size in millimetres, grade and age, of which many lesions have the same."""
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 0.5
    columns = rng.lognormal(2.6 + 0.4 * y, 0.4), rng.normal(2 + y / 2, 0.6), rng.normal(50, 10, n)
    table = pd.DataFrame(dict(zip(("size", "grade", "age"), columns, strict=True))).round()
    table = table.iloc[:, :n_features]
    return table if first_id is None else table.assign(id=np.arange(n) + first_id), y


def n_used(validation):
    return validation.n_negative + validation.n_positive


@pytest.mark.parametrize("n_features", [1, 2, 3])
@pytest.mark.parametrize("first_ids", [(None, None), (0, 0), (1, 1), (70000, 80000)])
def test_new_lesions_that_share_round_values_are_not_training_lesions(n_features, first_ids):
    (X, y), new = (whole_numbers(300, n_features, first, i) for i, first in enumerate(first_ids))
    model = sureness.evaluate(X, y, "lda", 5).model
    assert n_used(model.validate(*new)) == 300
    assert not model.predict(new[0]).notes.str.contains("in the training data").any()
    assert not model.validate(X, y).external
    assert not model.validate(X[:50], y[:50]).external


def test_a_real_repeat_among_round_values_is_found_by_its_identifier_too(tmp_path):
    (X, y), (new, new_y) = whole_numbers(300, 2, 70000, 0), whole_numbers(100, 2, 80000, 1)
    model = reloaded(sureness.evaluate(X, y, "lda", 5), tmp_path)
    mixed = pd.concat([new, X[20:27]], ignore_index=True)
    assert n_used(model.validate(mixed, np.r_[new_y, y[20:27]])) == 100


@pytest.mark.parametrize(("n_features", "decimals"), [(1, 12), (12, 1)])
def test_measurements_identify_a_lesion_under_any_name(n_features, decimals):
    (X, y), (new, new_y) = (cohort(n_features=n_features, seed=seed) for seed in (0, 1))
    X, new = X.to_numpy().round(decimals), new.to_numpy().round(decimals)
    model = sureness.evaluate(X, y, "lda", 5).model
    assert n_used(model.validate(np.vstack([new, X[5:9]]), np.r_[new_y, y[5:9]])) == 100


def test_a_copied_row_does_not_keep_many_measurements_from_identifying_a_lesion():
    X, y = cohort(n_features=10)
    rows = np.r_[:100, 0]
    model = sureness.evaluate(X.to_numpy()[rows], y[rows], "lda", 5, groups=rows).model
    assert not model.validate(X.to_numpy()[::-1], y[::-1]).external


@pytest.mark.parametrize("make", [lambda: whole_numbers(100, 2, None, 0), cohort])
def test_a_model_does_not_tell_whether_an_identifier_was_in_it(make, tmp_path):
    X, y = make()
    ids, others = ([f"MRN{first + i}" for i in range(100)] for first in (5000, 9000))
    model = reloaded(sureness.evaluate(X.assign(id=ids), y, "lda", 5), tmp_path)
    guesses = [
        model.predict((X + 0.5).assign(id=names)).drop(columns="id") for names in (ids, others)
    ]
    assert_frame_equal(*guesses)
    hashes = np.concatenate(
        [a for a in np.load(tmp_path / "model.npz").values() if a.dtype == "u8"]
    )
    assert len(hashes) == 100 and not np.isin(stored._id_prints(ids), hashes).any()
    assert b"M\0\0\0R\0\0\0N" not in (tmp_path / "model.npz").read_bytes()


@pytest.mark.parametrize(
    ("name", "kind", "shape", "message"),
    [
        ("counts", "u1", (10**5, 10**5), "limit"),
        ("id", "U100000000", (30,), "limit"),
        ("output_lda", "f8", (24, 10**8), "shape"),
        ("counts", "u1", (24, 31), "damaged"),
    ],
)
def test_an_array_is_refused_by_its_header_before_it_takes_memory(
    name, kind, shape, message, tmp_path
):
    header = BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": kind, "fortran_order": False, "shape": shape}
    )
    with ZipFile(OLD / "outputs.npz") as sound, ZipFile(tmp_path / "outputs.npz", "w") as spoilt:
        for member in sound.namelist():
            spoilt.writestr(
                member, header.getvalue() if member == f"{name}.npy" else sound.read(member)
            )
    summarize = sureness.summarize
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            summarize(tmp_path / "outputs.npz")
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


def test_more_weights_than_memory_holds_are_refused_before_fitting():
    X, y = cohort(10, 10, n_features=300)
    with pytest.raises(InputError, match="resamples times features"):
        sureness.evaluate(X, y, "lda", 10**6)
