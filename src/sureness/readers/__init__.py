"""Studies, masks and seeds, from the files that users have."""
