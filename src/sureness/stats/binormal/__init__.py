"""The proper binormal ROC curve, by maximum likelihood."""
