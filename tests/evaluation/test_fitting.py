import numpy as np
import pandas as pd
import pytest
from joblib import Memory
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, linear_model
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, NuSVC

from sureness import CalibratedSVM, InputError, StepwiseLDA
from sureness.evaluation.fitting.batches import fit_classifier, method_of
from sureness.stats.resampling import draw_resamples
from tests.classifiers.cases import cohort


def fit(classifier, features, positive, n_resamples=3, groups=None, **options):
    resamples = draw_resamples(positive, groups, n_resamples, 0)
    options = {"target_sensitivity": 0.95, "n_jobs": 1} | options
    return fit_classifier(classifier, features, positive, resamples, **options), resamples


def test_the_svm_keeps_up_with_the_lda_on_weak_features_at_high_prevalence():
    positive = np.arange(1052) >= 201
    features = np.random.default_rng(0).normal(size=(1052, 4)) + 0.37 * positive[:, None]
    areas = []
    for name in ("lda", "svm"):
        outputs, resamples = fit(name, features, positive, 60)
        tests = zip(outputs.logits[:-1], resamples.counts == 0, strict=True)
        areas.append(np.median([roc_auc_score(positive[t], row[t]) for row, t in tests]))
    assert areas[0] == pytest.approx(0.70, abs=0.04)
    assert areas[1] == pytest.approx(areas[0], abs=0.02)


@pytest.mark.parametrize(("name", "estimator"), [("lda", StepwiseLDA()), ("svm", CalibratedSVM())])
def test_neither_jobs_nor_the_way_of_asking_changes_a_bit(name, estimator):
    features, positive = cohort(30, 40, 8)
    by_name, _ = fit(name, features, positive, 150)
    by_estimator, _ = fit(estimator, features, positive, 150, n_jobs=3)
    assert_array_equal(by_name.logits, by_estimator.logits)


@pytest.mark.parametrize("name", ["lda", "svm", "logistic"])
def test_a_test_lesion_has_no_say_in_its_model(name):
    features, positive = cohort(30, 40, 8)
    features[::7, :3] = np.nan
    before, resamples = fit(name, features, positive)
    drawn = resamples.counts[0] > 0
    features[~drawn] = features[~drawn] * 50 + 9
    after, _ = fit(name, features, positive)
    assert_allclose(after.logits[0, drawn], before.logits[0, drawn], atol=1e-6)
    for rule, thresholds in before.thresholds.items():
        assert after.thresholds[rule][0] == pytest.approx(thresholds[0], abs=1e-6)


def test_an_estimator_is_trained_on_the_copies_and_stated_at_the_prevalence_asked():
    features, positive = cohort(30, 60, 5)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    for classifier in ("logistic", pipeline):
        outputs, resamples = fit(
            classifier, features, positive, prevalence=0.2, new_features=features[:2]
        )
        rows = np.repeat(np.arange(90), resamples.counts[1])
        expected = pipeline.fit(features[rows], positive[rows]).decision_function(features)
        assert_allclose(outputs.logits[1], expected + np.log(0.25 / 2), atol=1e-9)
        assert_allclose(outputs.new_logits, outputs.logits[:, :2], atol=1e-12)


def test_an_estimator_without_probabilities_is_calibrated_as_our_svm_is():
    features, positive = cohort(40, 40, 5, shift=1.5)
    theirs = make_pipeline(
        StandardScaler(), SVC(kernel="linear", class_weight="balanced", tol=1e-6)
    )
    ours, other = (fit(c, features, positive)[0] for c in ("svm", theirs))
    # Theirs standardises again within each fold, so the calibration differs a little.
    assert_allclose(other.logits, ours.logits, rtol=0.05, atol=0.05)


class Watchful(KNeighborsClassifier):
    """Fails if it is scored on a patient that it was trained on. Column 0 is the patient."""

    def fit(self, X, y):
        self.patients_ = set(X[:, 0])
        return super().fit(X, y)

    def score(self, X, y):
        assert not self.patients_ & set(X[:, 0])
        return super().score(X, y)


def test_patients_do_not_straddle_inner_folds_even_two_deep():
    features, positive = cohort(40, 40, 3)
    features[:, 0] = patients = np.arange(80) // 2
    inner = GridSearchCV(Watchful(), {"n_neighbors": [1]}, cv=2, error_score="raise")
    outer = GridSearchCV(inner, {"estimator__p": [2]}, cv=2, error_score="raise")
    outputs, _ = fit(outer, features, positive, 1, groups=patients)
    assert np.isfinite(outputs.logits).all()


def test_unseeded_estimators_repeat_and_see_column_names():
    features, positive = cohort(20, 20, 3)
    frame = pd.DataFrame(features, columns=["a", "b", "c"])
    forest = make_pipeline(
        make_column_transformer(("passthrough", ["b"])), RandomForestClassifier(3)
    )
    assert_array_equal(*(fit(forest, frame, positive)[0].logits for _ in range(2)))


def test_early_stopping_is_given_weights_instead_of_copies():
    class Stopping(GradientBoostingClassifier):
        def fit(self, X, y, sample_weight=None):
            assert len(np.unique(X, axis=0)) == len(X) <= sample_weight.sum()
            return super().fit(X, y, sample_weight)

    features, positive = cohort(30, 30, 3)
    stopping = make_pipeline(StandardScaler(), Stopping(n_estimators=3, n_iter_no_change=2))
    assert np.isfinite(fit(stopping, features, positive, 1)[0].logits).all()


def search(estimator, grid, scoring):
    return GridSearchCV(estimator, grid, scoring=scoring, cv=2)


# The first candidate of each search is useless, so that a search that fails to score shows.
SOFT, GAMMAS = SVC(probability=True), {"gamma": [300, 0.05]}
MEMBERS = [("s", SOFT), ("l", LogisticRegression())]
ORDINARY = {
    "search by log loss": search(SOFT, GAMMAS, "neg_log_loss"),
    "search by Brier score": search(NuSVC(probability=True), GAMMAS, "neg_brier_score"),
    "search of pipelines": search(
        make_pipeline(StandardScaler(), SOFT), {"svc__gamma": [300, 0.05]}, "neg_log_loss"
    ),
    "search of kinds": search(
        make_pipeline(LogisticRegression()),
        {"logisticregression": [SVC(gamma=300), linear_model.RidgeClassifier()]},
        "roc_auc",
    ),
    "soft vote": ensemble.VotingClassifier(MEMBERS, voting="soft"),
    "stack": ensemble.StackingClassifier([("s", SVC()), MEMBERS[1]], cv=2),
    "stack of probabilities": ensemble.StackingClassifier(
        MEMBERS, cv=2, stack_method="predict_proba"
    ),
    "bagging": ensemble.BaggingClassifier(SOFT, 2),
    "calibrated": CalibratedClassifierCV(SVC(), cv=2),
    "elimination": RFECV(LogisticRegression(), cv=2),
    "ridge": linear_model.RidgeClassifierCV([1.0]),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_estimators_classify_about_as_well_as_the_true_score(name):
    rng, positive = np.random.default_rng(0), np.arange(260) % 2 == 0
    features = rng.normal(size=(260, 2)) + positive[:, None] * [2.0, 0]
    outputs, _ = fit(ORDINARY[name], features[:60], positive[:60], 1, new_features=features[60:])
    best = roc_auc_score(positive[60:], features[60:, 0])
    assert min(roc_auc_score(positive[60:], row) for row in outputs.new_logits) > best - 0.1
    assert not outputs.events


def test_copies_do_not_make_an_inner_svm_sure_of_noise():
    features = np.random.default_rng(0).normal(size=(80, 10))
    vote = ensemble.VotingClassifier([("s", SVC(gamma=1, probability=True))], voting="soft")
    outputs, resamples = fit(vote, features, np.arange(80) % 2 == 0)
    # On folds that split copies it seems to recall the labels, and its outputs pass 0.9.
    assert np.median(abs(outputs.logits[:-1][resamples.counts > 0])) < 1.5


def test_a_searchs_candidates_are_seeded_too():
    grid = {"svc": [RandomForestClassifier(2)]}
    unseeded, data = search(make_pipeline(SVC()), grid, None), cohort(20, 20, 3)
    assert_array_equal(*(fit(unseeded, *data, 1)[0].logits for _ in range(2)))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("classifier", "message"),
    [
        ("svn", "lda, svm, logistic"),
        (LinearRegression(), "predict_proba"),
        (ensemble.VotingClassifier(MEMBERS[1:]), 'voting="soft"'),
        (search(SVC(), GAMMAS, "neg_log_loss"), "none of its candidates"),
    ],
)
def test_what_is_no_classifier_is_refused(classifier, message):
    with pytest.raises(InputError, match=message):
        fit(classifier, *cohort(10, 10, 2))


@pytest.mark.parametrize("form", [str, Memory])
def test_the_folder_of_a_pipelines_cache_stays_out_of_the_methods(form, tmp_path):
    cached = make_pipeline(StandardScaler(), SVC(C=3), memory=form(tmp_path / "DOE_JANE"))
    assert "DOE" not in method_of(cached) and "SVC(C=3)" in method_of(cached)
