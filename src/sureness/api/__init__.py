"""The pipelines, and the public results that plot and save."""
