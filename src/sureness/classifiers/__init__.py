"""Stepwise LDA, the calibrated linear SVM, and scikit-learn's classifiers."""

NAMES = ("lda", "svm", "logistic", "rbf-svm", "forest")
"""The classifiers that can be asked for by name."""
