"""From a seed point to a lesion, by fuzzy c-means."""
