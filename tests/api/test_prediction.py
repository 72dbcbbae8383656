import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sureness
from tests.evaluation.cases import cohort

X, Y = cohort()
NEW, NEW_Y = cohort(seed=1)


@pytest.fixture(scope="module")
def result():
    gappy = X.mask(np.random.default_rng(0).random(X.shape) < 0.03)
    return sureness.evaluate(gappy, Y, ("lda", "svm", "logistic"), 25, n_jobs=1, predict=NEW)


@pytest.fixture
def stored(result, tmp_path):
    result.save(tmp_path, report=False)
    return tmp_path / "model.npz"


def test_a_stored_model_predicts_exactly_as_the_one_in_memory(result, stored):
    predictions = sureness.load_model(stored).predict(NEW[NEW.columns[::-1]])
    assert_frame_equal(predictions, result.predict(NEW), check_exact=True)
    assert_frame_equal(predictions, result.predictions, check_exact=True)
    assert all(array.dtype != object for array in np.load(stored, allow_pickle=False).values())


def test_the_output_is_the_full_models_and_the_interval_the_resampled_ones():
    model = make_pipeline(StandardScaler(), LogisticRegression())
    found = sureness.evaluate(X, Y, {"own": model}, 10, n_jobs=1, predict=NEW).predictions
    counts = sureness.resamples(Y, 10)["count"].to_numpy().reshape(11, -1)
    *outputs, full = [
        model.fit(X.loc[X.index.repeat(n)], Y.repeat(n)).predict_proba(NEW)[:, 1] for n in counts
    ]
    low, high = np.quantile(outputs, [0.025, 0.975], axis=0)
    assert_allclose(found.own_output, full)
    assert_allclose(found.own_sureness, 1 - (high - low))


def test_notes_name_training_lesions_outliers_and_gaps():
    lesions = NEW.head(4).copy()
    lesions.iloc[1], lesions.iloc[2, 3], lesions.iloc[3, 0] = X.iloc[7], 50, np.nan
    plain, seen, far, gap = sureness.evaluate(X, Y, "lda", 20).predict(lesions).notes
    assert not plain
    assert "was in the training data" in seen
    assert "Far outside the training data in f3" in far
    assert "missing values of f0" in gap


def test_external_validation_agrees_with_scikit_learn(result):
    found, table = result.model.validate(NEW, NEW_Y).measures["svm"], result.predict(NEW)
    assert found["wilcoxon_auc"].value == pytest.approx(roc_auc_score(NEW_Y, table.svm_output))
    assert found["sensitivity"].value == pytest.approx(recall_score(NEW_Y, table.svm_positive))
    assert found["specificity"].value == pytest.approx(recall_score(~NEW_Y, ~table.svm_positive))


def test_training_lesions_are_no_external_validation():
    model = sureness.evaluate(X.to_numpy(), Y, "lda", 20).model
    assert not model.validate(X.to_numpy(), Y).external
    mixed = model.validate(np.vstack([X, NEW]), np.r_[Y, NEW_Y])
    assert (mixed.n_negative, mixed.n_positive) == (40, 60)


def test_labels_in_another_order_than_the_lesions_are_refused(result):
    y, order = pd.Series(NEW_Y), np.random.default_rng(0).permutation(100)
    for X_given, y_given in ((NEW.iloc[order], y), (NEW, y.iloc[order])):
        with pytest.raises(sureness.InputError, match="different pandas indexes"):
            result.model.validate(X_given, y_given)
    both = result.model.validate(NEW.iloc[order], y.iloc[order])
    assert_frame_equal(both.overview(), result.model.validate(NEW, y).overview())


def test_a_missing_feature_is_named(result):
    with pytest.raises(sureness.InputError, match="f2"):
        result.predict(NEW.drop(columns="f2"))


def resaved(path, **changes):
    arrays = dict(np.load(path)) | changes
    np.savez(path, **{name: values for name, values in arrays.items() if values is not None})


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[content.index(b"weights_svm.npy") + 400] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-500]), "damaged"),
        (lambda path: path.write_text("id,f0\n"), "damaged"),
        (flip_a_byte, "damaged"),
        (lambda path: resaved(path, format=3), "newer version"),
        (lambda path: resaved(path, weights_svm=None), "weights_svm"),
        (lambda path: resaved(path, weights_svm=np.zeros((3, 2))), "shape"),
        (lambda path: resaved(path, features=np.array([{}], object)), "damaged"),
        (lambda path: path.unlink(), "Cannot read"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(stored, damage, message):
    damage(stored)
    with pytest.raises(sureness.InputError, match=message):
        sureness.load_model(stored)
