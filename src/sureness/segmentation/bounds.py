"""Where an outline may go."""

from typing import NamedTuple

import numpy as np

from sureness.image import Box, Lesion
from sureness.segmentation.morphology import Mask, relative, seen_in, shared


class Bounds(NamedTuple):
    box: Box
    """The user's, or the whole image."""
    barred: Lesion | None = None

    def free(self, box: Box) -> Mask:
        free = np.zeros([side.stop - side.start for side in box], bool)
        free[relative(shared(self.box, box), box)] = True
        return free & ~seen_in(self.barred, box) if self.barred else free
