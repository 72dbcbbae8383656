"""Stepwise LDA and the calibrated linear SVM."""
