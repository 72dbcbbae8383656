"""Fuzzy c-means with exponent 2: one implementation for segmentation and for kinetics."""
