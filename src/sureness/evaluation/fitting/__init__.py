"""From a dataset to every classifier's outputs on shared resamples."""
