"""From a manifest to a feature table."""
