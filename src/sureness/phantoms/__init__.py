"""Synthetic studies whose lesions have known outlines."""
