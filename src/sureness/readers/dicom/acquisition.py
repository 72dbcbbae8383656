"""What the images of one series and kind have in common, and what that says they are."""

import math
import re
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sureness.readers.dicom import tags
from sureness.readers.dicom.tags import Values

ACQUISITION_TAGS = (
    *(tags.STUDY_UID, tags.STUDY_DATE, tags.SERIES_UID, tags.SERIES_NUMBER),
    *(tags.FRAME_OF_REFERENCE, tags.SERIES_DESCRIPTION, tags.MANUFACTURER, tags.FIELD_STRENGTH),
    *(tags.IMAGE_TYPE, tags.FRAME_TYPE, tags.COMPLEX_COMPONENT, tags.GE_COMPONENT),
    *(tags.SCANNING_SEQUENCE, tags.SCAN_OPTIONS, tags.SPECTRAL_SUPPRESSION, tags.FLIP_ANGLE),
    *(tags.REPETITION_TIME, tags.ECHO_TIME, tags.EFFECTIVE_ECHO_TIME),
    *(tags.ORIENTATION, tags.PIXEL_SPACING, tags.ROWS, tags.COLUMNS),
)

# In order of precedence, since a Dixon image is also marked as a magnitude image.
_COMPONENTS = {
    "water": {"W", "WATER"},
    "fat": {"F", "FAT"},
    "in-phase": {"IP", "IN_PHASE", "INPHASE"},
    "opposed-phase": {"OP", "OPP_PHASE", "OUT_PHASE", "OUT_OF_PHASE"},
    "phase": {"P", "PHASE", "PHASE MAP"},
    "real": {"R", "REAL"},
    "imaginary": {"I", "IMAGINARY"},
}
_GE_COMPONENTS = {1: "phase", 2: "real", 3: "imaginary"}
_FAT_SUPPRESSION = {"FS", "SFS", "WE", "FAT"}
_FILTERS = {"MOCO", "NORM", "DIS2D", "DIS3D"}

# By a word of ImageType or, since many scanners mark nothing there, of the description.
_BY_PRODUCTS = (
    ("a subtraction", r"SUB|SUBTRACT\w*", r"sub[st]?|subtr[a-z]*"),
    ("a projection", r"(\w+_)?MIP(_\w+)?|MAX_IP|PROJECTION IMAGE", r"mips?"),
    ("a localiser", r"LOCALIZER", r"locali[sz]er|scout|survey"),
    ("a mosaic", r"MOSAIC", r"(?!)"),
)
_MAP = r"ser|pe|pei|maps?|ktrans|wash(in|out)?|ttp|adc|mask"
_UNSUPPRESSED = re.compile(r"(?<![a-z])(nfs|(non?|w/?o|without)[ _-]?(fs|fat))", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Acquisition:
    exam: tuple[str, str]
    series_uid: str
    series_number: int
    frame_of_reference: str
    description: str
    """Free text, which could name anyone: never put it in a note or an error."""
    manufacturer: str
    field_strength_t: float
    image_type: frozenset[str]
    component: str
    variant: tuple[int, ...]
    """Indices along an enhanced file's dimensions other than space and time."""
    sequence: frozenset[str]
    fat_suppressed: bool | None
    flip_angle: float
    repetition_ms: float
    echo_ms: float
    orientation: tuple[float, ...]
    spacing_mm: tuple[float, ...]
    """Along i and j, which count columns and rows."""
    shape: tuple[int, int]

    @classmethod
    def from_values(cls, values: Values, variant: tuple[int, ...]) -> Self:
        get = values.get
        image_type = frozenset(tags.words(get(tags.FRAME_TYPE)) + tags.words(get(tags.IMAGE_TYPE)))
        options = tags.words(get(tags.SCAN_OPTIONS)) + tags.words(get(tags.SPECTRAL_SUPPRESSION))
        field = tags.number(get(tags.FIELD_STRENGTH))
        echo = get(tags.EFFECTIVE_ECHO_TIME, b"")
        description = tags.text(get(tags.SERIES_DESCRIPTION))
        return cls(
            exam=(tags.text(get(tags.STUDY_UID)), tags.text(get(tags.STUDY_DATE))),
            series_uid=tags.text(get(tags.SERIES_UID)),
            series_number=int(tags.number(get(tags.SERIES_NUMBER), 0)),
            frame_of_reference=tags.text(get(tags.FRAME_OF_REFERENCE)),
            description=description,
            manufacturer=tags.text(get(tags.MANUFACTURER)),
            field_strength_t=field / 10_000 if field > 100 else field,  # old GE scanners: gauss
            image_type=image_type,
            component=_component(values, image_type),
            variant=variant,
            sequence=frozenset(tags.words(get(tags.SCANNING_SEQUENCE))),
            fat_suppressed=_fat_suppressed(options, description),
            flip_angle=tags.number(get(tags.FLIP_ANGLE)),
            repetition_ms=tags.number(get(tags.REPETITION_TIME)),
            echo_ms=(
                struct.unpack("<d", echo)[0] if len(echo) == 8 else tags.number(get(tags.ECHO_TIME))
            ),
            orientation=tags.numbers(get(tags.ORIENTATION)),
            spacing_mm=tags.numbers(get(tags.PIXEL_SPACING))[::-1],
            shape=(tags.integer(get(tags.COLUMNS)), tags.integer(get(tags.ROWS))),
        )

    @cached_property
    def has_geometry(self) -> bool:
        if len(self.orientation) != 6 or len(self.spacing_mm) != 2:
            return False
        across, down = np.reshape(self.orientation, (2, 3))
        square = np.allclose([across @ across, down @ down, across @ down], [1, 1, 0], atol=0.02)
        return square and min(*self.spacing_mm, *self.shape) > 0

    @cached_property
    def axes_lps(self) -> NDArray[np.float64]:
        """Unit vectors along i, j and the slices' normal, as rows."""
        across, down = np.reshape(self.orientation, (2, 3))
        axes = np.array([across, down, np.cross(across, down)])
        return axes / np.linalg.norm(axes, axis=1, keepdims=True)

    @cached_property
    def by_product(self) -> str | None:
        """What ImageType says that the images are, if they are not the signal itself."""
        typed = (name for name, words, _ in _BY_PRODUCTS if _has(self.image_type, words))
        return next(typed, None)

    @cached_property
    def described_as(self) -> str | None:
        """The by-product that a word of the description suggests, which is weaker evidence."""
        described = re.findall(r"[a-z]+", self.description.lower())
        names = [name for name, _, words in _BY_PRODUCTS if _has(described, words)]
        if self.derived and _has(described, _MAP):
            names.append("a derived map")
        return next(iter(names), None)

    @property
    def derived(self) -> bool:
        """Dixon images are marked as derived, but are the scanner's first reconstruction."""
        dixon = self.component in ("water", "fat", "in-phase", "opposed-phase")
        return "DERIVED" in self.image_type and (not dixon or "SECONDARY" in self.image_type)

    @property
    def processing(self) -> tuple[object, ...]:
        return self.derived, self.by_product, self.image_type & _FILTERS

    @property
    def t1_weighted(self) -> bool:
        """Diffusion and T2 series also repeat their slices. Unknown counts as T1."""
        return "EP" not in self.sequence and not self.repetition_ms > 1000

    @property
    def spin_echo(self) -> bool:
        return "SE" in self.sequence

    def same_plane(self, other: Self) -> bool:
        # Over 500 pixels, these tolerances move the far corner by half a pixel.
        return (
            self.shape == other.shape
            and math.dist(self.orientation, other.orientation) < 1e-3
            and math.dist(self.spacing_mm, other.spacing_mm) < 1e-3 * min(self.spacing_mm)
        )

    def same_contrast(self, other: Self) -> bool:
        pairs = (
            (self.flip_angle, other.flip_angle),
            (self.repetition_ms, other.repetition_ms),
            (self.echo_ms, other.echo_ms),
        )
        return (
            not any(differ(*pair) for pair in pairs)
            and self.fat_suppressed == other.fat_suppressed
            and (self.spin_echo, self.t1_weighted) == (other.spin_echo, other.t1_weighted)
        )


def _has(words: Iterable[str], pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in words)


def differ(first: float, second: float) -> bool:
    """Scanners adjust a setting a little between frames, to stay within heating limits."""
    return abs(first - second) > 0.09 * max(first, second)


def _fat_suppressed(options: tuple[str, ...], description: str) -> bool | None:
    """None where nothing says, which is unlike both: not all scanners mark suppression."""
    if not _FAT_SUPPRESSION.isdisjoint(options):
        return True
    return False if _UNSUPPRESSED.search(description) else None


def _component(values: Values, image_type: frozenset[str]) -> str:
    marks = image_type.union(tags.words(values.get(tags.COMPLEX_COMPONENT)))
    for name, words in _COMPONENTS.items():
        if marks & words:
            return name
    if tags.text(values.get(tags.MANUFACTURER)).upper().startswith("GE"):
        return _GE_COMPONENTS.get(tags.integer(values.get(tags.GE_COMPONENT)), "magnitude")
    return "magnitude"
