"""The linear SVM, solved by an interior-point method and calibrated on out-of-fold scores."""
