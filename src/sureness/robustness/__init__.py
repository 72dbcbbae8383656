"""The biopsy paper: which features survive a change of condition."""
