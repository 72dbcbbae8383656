"""The classifiers that can be asked for by name, each with a sentence for the methods."""

from typing import Any

from sureness.errors import InputError

DESCRIPTIONS = {
    "lda": (
        "linear discriminant analysis with stepwise selection by Wilks' lambda (p to enter 0.05, "
        "p to remove 0.10, at most one feature for five distinct training lesions)"
    ),
    "svm": (
        "a linear support vector machine on all standardised features (hinge loss, C = 1, balanced "
        "class weights), calibrated by Platt's sigmoid on five-fold out-of-fold scores"
    ),
    "logistic": "logistic regression on all standardised features (L2 penalty, C = 1)",
    "rbf-svm": (
        "a support vector machine with a radial basis kernel on all standardised features (C = 1, "
        "balanced class weights), calibrated by Platt's sigmoid on five-fold out-of-fold scores"
    ),
    "forest": "a random forest of 100 trees",
}


def describe_classifier(classifier: Any) -> str:
    """A phrase for the methods. An unknown name is refused."""
    if not isinstance(classifier, str):
        return f"the scikit-learn estimator {' '.join(repr(classifier).split())}"
    if classifier not in DESCRIPTIONS:
        raise InputError(
            f"There is no classifier named {classifier!r}. Choose from {', '.join(DESCRIPTIONS)}."
        )
    return DESCRIPTIONS[classifier]
