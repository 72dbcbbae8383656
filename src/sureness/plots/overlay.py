"""A lesion's outline on three planes through it. Pillow draws it, as every lesion needs one."""

from functools import cache
from io import BytesIO
from typing import NamedTuple

import numpy as np
from nibabel.orientations import apply_orientation, io_orientation
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from sureness.image import Lesion, Study

PANEL_PX = 280
GAP_PX = 4
LEAST_FIELD_MM = 50.0
FIELD_PER_LESION = 1.7
BARS_MM = (10, 20, 50, 100)

# One byte a pixel: greys, then the outline's colour.
WHITE, OUTLINE = 254, 255
PALETTE = [round(level * 255 / WHITE) for level in range(WHITE + 1) for _ in "rgb"] + [255, 176, 0]


class Plane(NamedTuple):
    name: str
    normal: int
    """The RAS axis that it cuts. Of the other two, the first runs across and the second up."""
    sides: str
    """The patient's sides at the left, right, top and bottom, as radiologists show them."""


PLANES = (Plane("Axial", 2, "RLAP"), Plane("Sagittal", 0, "APSI"), Plane("Coronal", 1, "RLSI"))


def draw_overlay(study: Study, lesion: Lesion) -> bytes:
    """A PNG of the subtraction image at the lesion's peak, in the image's own three planes.

    Each plane is the one in which the lesion is largest. All have one scale and one window.
    """
    grid = study.grid
    sizes = np.array(lesion.cropped.shape)
    field_mm = max(LEAST_FIELD_MM, FIELD_PER_LESION * float((sizes * grid.spacing_mm).max()))
    box = grid.widen(lesion.box, np.ceil((field_mm / grid.spacing_mm - sizes) / 2) + 1)
    frames, mask = np.nan_to_num(study.read(box), posinf=0, neginf=0), lesion.mask_in(box)
    rise = frames[1 + np.argmax(frames[1:, mask].mean(axis=1))] - frames[0]
    window = 1.1 * float(np.quantile(rise[mask], 0.98))
    if window <= 0:  # a given mask in which nothing enhances
        window = float(rise.max()) or 1.0

    orientation = io_orientation(grid.affine)
    rise, mask = (apply_orientation(volume, orientation) for volume in (rise, mask))
    spacing_mm = grid.spacing_mm[np.argsort(orientation[:, 0])]
    centre = [(voxels.min() + voxels.max() + 1) / 2 for voxels in np.nonzero(mask)]
    # The voxel, counted from the first one's outer face, under each pixel on each axis.
    offsets_mm = (0.5 - (np.arange(PANEL_PX) + 0.5) / PANEL_PX) * field_mm
    under = [middle + offsets_mm / step for middle, step in zip(centre, spacing_mm, strict=True)]

    picture = Image.new("L", (3 * PANEL_PX + 2 * GAP_PX, PANEL_PX), WHITE)
    for n, plane in enumerate(PLANES):
        panel = Image.fromarray(_pixels(rise, mask, window, under, plane.normal))
        _annotate(panel, plane, field_mm)
        picture.paste(panel, (n * (PANEL_PX + GAP_PX), 0))
    picture.putpalette(PALETTE)
    png = BytesIO()
    picture.save(png, "png", compress_level=3)
    return png.getvalue()


def shrink_overlay(png: bytes) -> bytes:
    """The same picture as WebP, for a page that holds hundreds."""
    webp = BytesIO()
    Image.open(BytesIO(png)).convert("RGB").save(webp, "webp", quality=65, method=0)
    return webp.getvalue()


def _pixels(
    rise: NDArray[np.float32],
    mask: NDArray[np.bool_],
    window: float,
    under: list[NDArray[np.float64]],
    normal: int,
) -> NDArray[np.uint8]:
    across, up = (axis for axis in range(3) if axis != normal)
    cut = int(mask.sum(axis=(across, up)).argmax())
    image, inside = (np.moveaxis(volume, normal, 0)[cut] for volume in (rise, mask))
    columns, rows = under[across], under[up]
    grey = _interpolate(_interpolate(image, columns).T, rows)
    pixels = np.rint(WHITE * np.clip(grey / window, 0, 1)).astype(np.uint8)
    # The outline follows the voxels' faces, as the features do. Outside the image is the padding.
    voxels = [
        np.clip(np.floor(places).astype(int) + 1, 0, size + 1)
        for places, size in ((rows, inside.shape[1]), (columns, inside.shape[0]))
    ]
    shown = np.pad(inside.T, 1)[np.ix_(*voxels)]
    for axis in (0, 1):
        for shift in (-1, 1):
            pixels[shown != np.roll(shown, shift, axis)] = OUTLINE
    return pixels


def _interpolate(image: NDArray[np.floating], places: NDArray[np.float64]) -> NDArray[np.floating]:
    """Linearly along the first axis, with 0 beyond the image."""
    last = len(image) - 1
    position = np.clip(places - 0.5, 0, last)
    below = position.astype(int)
    share = (position - below)[:, None]
    blend = (1 - share) * image[below] + share * image[np.minimum(below + 1, last)]
    return blend * ((places >= 0) & (places <= len(image)))[:, None]


def _annotate(panel: Image.Image, plane: Plane, field_mm: float) -> None:
    near, middle, far = 6, PANEL_PX // 2, PANEL_PX - 6
    bar_mm = max(length for length in BARS_MM if length <= field_mm / 4)
    bar_px = round(bar_mm / field_mm * PANEL_PX)
    draw = ImageDraw.Draw(panel)
    draw.rectangle((far - bar_px - 1, far - 4, far, far), fill=WHITE, outline=0)
    places = [(near, middle), (far, middle), (middle, near), (middle, far)]
    labels = [
        *zip(plane.sides, places, ("lm", "rm", "mt", "mb"), strict=True),
        (plane.name, (near, near), "lt"),
        (f"{bar_mm} mm", (far, far - 7), "rb"),
    ]
    for text, place, anchor in labels:
        draw.text(place, text, WHITE, _font(), anchor, stroke_width=1, stroke_fill=0)


@cache
def _font() -> ImageFont.ImageFont | ImageFont.FreeTypeFont:
    return ImageFont.load_default(15)
