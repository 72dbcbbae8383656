"""`sureness view`."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from sureness.cli.options import FLAT
from sureness.settings import ExtractionSettings
from sureness.settings.features import FeatureSettings
from sureness.settings.segmentation import MIN_ENHANCEMENT

DEFAULTS = FeatureSettings()


def view(
    manifest: Path,
    /,
    *,
    model: Path | None = None,
    port: int = 0,
    no_browser: bool = False,
    id: str | None = None,
    min_enhancement: float = MIN_ENHANCEMENT,
    texture: Annotated[FeatureSettings, FLAT] = DEFAULTS,
) -> int:
    """Open the workstation: click a lesion, and see its outline, features and sureness.

    Marks are saved in MANIFEST.marks.json, which `extract` reads. Ctrl-C stops the server.

    Parameters
    ----------
    manifest
        A manifest, with or without seeds, or one study.
    model
        A model.npz from `evaluate`, for each lesion's likelihood and sureness.
    port
        Port on this machine. 0 takes any free one.
    no_browser
        Only print the page's address.
    id
        The column that identifies each lesion, if it is not named "id".
    min_enhancement
        Least peak enhancement, as a fraction, that a lesion must have.
    """
    from sureness.viewer.server import serve
    from sureness.viewer.session import Session

    settings = ExtractionSettings(**asdict(texture), min_enhancement=min_enhancement)
    session = Session(manifest, id, settings, model)
    with suppress(KeyboardInterrupt):
        serve(session, port, open_browser=not no_browser)
    return 0
