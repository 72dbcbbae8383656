"""The workstation in Chromium, beside what a person would notice: 0.3 s, and one screen frame."""

import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import nibabel
import numpy as np

from benchmarks.timing import SHARED_DATA, Row
from sureness.image import LPS_TO_RAS
from sureness.phantoms.lesions import make_phantom
from sureness.readers.study import read_study
from sureness.segmentation.seeded import segment
from tests.viewer.driving import Workstation, chromium, serving

CLICK_S = 0.3
FRAME_S = 1 / 60
DUKE_SEED_LPS = (-92.67, -106.69, -40.61)
FULL_SIZE = (512, 512, 160)
NOTCHES = 120

# From the release of the button to the end of the screen frame that draws the outline.
TIME_CLICK = """async () => {
    const { currentLesion } = await import("./state.js");
    window.timed = new Promise((resolve) => addEventListener("pointerup", async ({ timeStamp }) => {
        do await new Promise(requestAnimationFrame); while (!currentLesion().mask);
        setTimeout(() => resolve((performance.now() - timeStamp) / 1000));
    }, { once: true }));
}"""

# A notch in every screen frame. A frame's work lasts until the browser is free for the next task.
TIME_SCROLLING = """async ([plane, notches]) => {
    const overlay = document.querySelector(`#${plane} .overlay`);
    const caption = document.querySelector(`#${plane} .caption`);
    const [seconds, began] = [[], performance.now()];
    let drawn = 0;
    for (let n = 0; n < notches; n++) {
        const before = caption.textContent;
        const started = new Promise((done) => requestAnimationFrame(() => done(performance.now())));
        overlay.dispatchEvent(new WheelEvent("wheel", { deltaY: n % 20 < 10 ? 100 : -100 }));
        const start = await started;
        await new Promise((resolve) => setTimeout(resolve));
        seconds.push((performance.now() - start) / 1000);
        drawn += caption.textContent !== before;
    }
    return [seconds, drawn, (1000 * notches) / (performance.now() - began)];
}"""


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        duke, full = Path(scratch, "duke-153"), Path(scratch, "full-size.nii")
        with tarfile.open(SHARED_DATA / "studies" / "duke-153.tar.xz") as archive:
            archive.extractall(duke, filter="data")
        return [
            *time_study(browser, "duke-153", duke, LPS_TO_RAS * DUKE_SEED_LPS),
            *time_study(browser, "512 × 512 × 160 × 5", full, write_full_size(full)),
        ]


def write_full_size(path: Path) -> np.ndarray:
    """A phantom in the middle of noise. Its seed is returned."""
    phantom = make_phantom()
    small = np.moveaxis(np.asarray(phantom.study.signal), 0, -1)
    signal = np.random.default_rng(0).integers(0, 10, (5, *FULL_SIZE[::-1]), np.int16).T
    start = np.subtract(FULL_SIZE, small.shape[:3]) // 2
    signal[tuple(map(slice, start, start + small.shape[:3]))] = small
    affine = phantom.study.affine.copy()
    affine[:3, 3] = phantom.study.grid.to_ras(-start)
    nibabel.Nifti1Image(signal, affine).to_filename(path)
    return phantom.seed_ras


def time_study(browser, name: str, path: Path, seed_ras: np.ndarray) -> Iterator[Row]:
    study = read_study(path)
    expected_mm3 = segment(study, seed_ras=seed_ras).volume_mm3
    with serving(path) as address:
        tab = Workstation(browser, address)
        tab.go_to(seed_ras, study.grid)
        tab.page.evaluate(TIME_CLICK)
        tab.page.mouse.click(*tab.pixel("axial", seed_ras, study.grid))
        seconds = tab.page.evaluate("timed")
        tab.settle()
        volume_mm3 = tab.features()["S1_volume"]
        np.testing.assert_allclose(volume_mm3, expected_mm3, rtol=1e-9)
        agreement = f"{volume_mm3:,.0f} mm³, as `segment` gives"
        yield Row(
            f"Workstation, first click to outline, {name}", seconds, "Budget", CLICK_S, agreement
        )

        planes = ("axial", "sagittal", "coronal")
        runs = [tab.page.evaluate(TIME_SCROLLING, [plane, NOTCHES]) for plane in planes]
        times, drawn, rates = zip(*runs, strict=True)
        np.testing.assert_array_equal(drawn, NOTCHES)
        yield Row(
            f"Workstation, a wheel notch (95th percentile, slowest view), {name}",
            float(np.quantile(times, 0.95, axis=1).max()),
            "One frame at 60 Hz",
            FRAME_S,
            f"every notch drawn, {min(rates):.0f} a second",
        )
        tab.page.close()
