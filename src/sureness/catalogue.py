"""The 38 features: one list for column names, figure labels, presets and the manual."""

from typing import Literal, NamedTuple

Standing = Literal["confirmed", "inferred", "reconstructed"]

FAMILIES = {
    "S": "Size",
    "G": "Shape",
    "M": "Margin",
    "T": "Texture",
    "K": "Kinetic curve",
    "E": "Enhancement variance",
}


class Feature(NamedTuple):
    code: str
    name: str
    unit: str
    standing: Standing
    """Whether it reproduces the papers' workstation, fits its output, or only its description."""
    definition: str

    @property
    def column(self) -> str:
        return f"{self.code}_{self.name}"

    @property
    def family(self) -> str:
        return FAMILIES[self.code[0]]

    @property
    def label(self) -> str:
        words = f"{self.code} {self.name.replace('_', ' ')}"
        return f"{words} ({self.unit})" if self.unit else words


# fmt: off
CATALOGUE = (
    Feature("S1", "volume", "mm³", "confirmed", "Voxel count times voxel volume"),
    Feature("S2", "effective_diameter", "mm", "confirmed", "(6 S1 / π)^(1/3)"),
    Feature("S3", "surface_area", "mm²", "confirmed", "Total area of the exposed voxel faces"),
    Feature("S4", "maximum_linear_size", "mm", "confirmed", "Longest span between voxel centres"),
    Feature("G1", "sphericity", "", "confirmed", "Share of voxels within S2 / 2 of the centroid"),
    Feature("G2", "irregularity", "", "confirmed", "1 - π S2² / S3"),
    Feature("G3", "surface_to_volume", "1/mm", "confirmed", "S3 / S1"),
    Feature("M1", "margin_sharpness", "1/mm", "reconstructed",
            "Mean gradient over mean signal in the shell, in the frame where this is greatest"),
    Feature("M2", "margin_sharpness_variance", "1/mm²", "reconstructed",
            "Variance of the gradient over squared mean signal, in the shell and frame of M1. "
            "Not on the workstation's scale"),
    Feature("M3", "radial_gradient_variance", "", "reconstructed",
            "Variance of the 10-bin histogram of the gradient's radial cosine; greatest frame"),
    Feature("T1", "contrast", "", "inferred", "Σ (i - j)² p"),
    Feature("T2", "correlation", "", "inferred", "Σ (i - μ)(j - μ) p / σ²"),
    Feature("T3", "difference_entropy", "", "inferred", "Entropy of abs(i - j)"),
    Feature("T4", "difference_variance", "", "inferred", "Variance of abs(i - j)"),
    Feature("T5", "energy", "", "inferred", "Σ p²"),
    Feature("T6", "entropy", "", "inferred", "-Σ p ln p"),
    Feature("T7", "homogeneity", "", "inferred", "Σ p / (1 + abs(i - j))"),
    Feature("T8", "imc1", "", "inferred", "(T6 - 2H) / H"),
    Feature("T9", "imc2", "", "inferred", "√(1 - exp(-2 (2H - T6)))"),
    Feature("T10", "maximal_correlation", "", "inferred",
            "Second largest absolute eigenvalue of p(i, j) / √(p(i) p(j))"),
    Feature("T11", "sum_average", "", "inferred", "Mean of i + j"),
    Feature("T12", "sum_entropy", "", "inferred", "Entropy of i + j"),
    Feature("T13", "sum_variance", "", "inferred", "Variance of i + j"),
    Feature("T14", "variance", "", "inferred", "σ²"),
    Feature("K1", "maximum_enhancement", "", "inferred", "Peak of the characteristic curve e"),
    Feature("K2", "time_to_peak", "s", "inferred", "Time of that peak"),
    Feature("K3", "uptake_rate", "1/s", "inferred", "K1 / K2"),
    Feature("K4", "washout_rate", "1/s", "inferred",
            "Fall of e from peak to last frame, per second; 0 if the peak is last"),
    Feature("K5", "curve_shape_index", "", "inferred", "(last e - first e) / first e"),
    Feature("K6", "first_enhancement", "", "inferred", "e in the first post-contrast frame"),
    Feature("K7", "signal_enhancement_ratio", "", "inferred", "First e / last e"),
    Feature("K8", "most_enhancing_volume", "mm³", "inferred",
            "Volume of the classes that give the characteristic curve, by their weights"),
    Feature("K9", "total_rate_variation", "1/s²", "reconstructed",
            "Sum of the absolute second derivative of e at the inner frames"),
    Feature("K10", "normalised_total_rate_variation", "1/s²", "reconstructed", "K9 / K1"),
    Feature("E1", "maximum_variance", "", "reconstructed",
            "Peak over time of the variance of voxel enhancement"),
    Feature("E2", "variance_time_to_peak", "s", "inferred", "Time of that peak"),
    Feature("E3", "variance_increasing_rate", "1/s", "inferred", "E1 / E2"),
    Feature("E4", "variance_decreasing_rate", "1/s", "reconstructed",
            "Fall of the variance from peak to last frame, per second; 0 if the peak is last"),
)
# fmt: on

BY_CODE = {feature.code: feature for feature in CATALOGUE}
BY_COLUMN = {feature.column: feature for feature in CATALOGUE}

PRESETS = {
    "all": CATALOGUE,
    "non-size": tuple(f for f in CATALOGUE if f.code[0] != "S"),
    "size": tuple(f for f in CATALOGUE if f.code[0] == "S"),
    "sureness-32": tuple(f for f in CATALOGUE if f.code[0] != "E" and f.code not in ("K9", "K10")),
}

ACQUISITION_COLUMNS = ("voxel_volume_mm3", "field_strength", "manufacturer")
"""What `extract` records about each scan. Never features."""


def find_feature(column: str) -> Feature | None:
    """The feature that a column holds, whether it is named in full or by its code alone."""
    return BY_COLUMN.get(column) or BY_CODE.get(column)
