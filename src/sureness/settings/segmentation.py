"""The one setting of segmentation."""

MIN_ENHANCEMENT = 0.4
"""Two classes split even pure noise, so a lesion must enhance by this share of its signal."""
