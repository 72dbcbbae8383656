"""Running `sureness view`, and using its page as a person would. The benchmark does so too."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 120_000
BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")

# Radiological convention: the patient's direction (RAS) to the right and down the screen.
SCREEN_AXES = {
    "axial": ([-1, 0, 0], [0, -1, 0]),
    "sagittal": ([0, -1, 0], [0, 0, -1]),
    "coronal": ([-1, 0, 0], [0, 0, -1]),
}

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def serving(manifest, *options):
    """The page's address. The server is then killed outright, as in a crash."""
    command = [sys.executable, "-m", "sureness", "view", manifest, "--no-browser", *options]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            yield address
        finally:
            server.kill()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


class Workstation:
    def __init__(self, browser, address):
        self.page = browser.new_page(viewport={"width": 1440, "height": 900})
        self.page.set_default_timeout(PATIENCE_MS)
        self.errors = []
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.goto(address)
        self.settle()

    def settle(self):
        """Until all that was asked for has been saved, loaded and drawn."""
        self.page.evaluate(
            """async (patience) => {
                const deadline = performance.now() + patience;
                const { afterEdits } = await import("./editing.js");
                const { state } = await import("./state.js");
                const drawn = () => new Promise(requestAnimationFrame);
                await afterEdits(drawn);
                const lags = ({ volume, frame, subtract }) => volume &&
                    (volume.frame !== frame || !!volume.baseline !== (subtract && frame > 0));
                while (state.loading || state.measuring || lags(state)) {
                    if (await drawn() > deadline) throw new Error("The page does not settle.");
                }
                await drawn();
                await drawn();
            }""",
            PATIENCE_MS,
        )

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def open(self, case_id):
        self.page.locator("#cases").get_by_text(case_id, exact=True).click()
        self.settle()

    def pixel(self, plane, point_ras, grid):
        """Where a point must be on the screen, by the convention and the image's edges alone."""
        image = self.page.locator(f"#{plane} .image").bounding_box()
        shares = (grid.to_voxel(point_ras) + 0.5) / grid.shape
        directions = grid.affine[:3, :3] / grid.spacing_mm
        place = []
        for towards, start, size in zip(SCREEN_AXES[plane], "xy", ("width", "height"), strict=True):
            cosines = towards @ directions
            axis = np.abs(cosines).argmax()
            share = shares[axis] if cosines[axis] > 0 else 1 - shares[axis]
            place.append(image[start] + share * image[size])
        return place

    def click(self, plane, point_ras, grid):
        self.page.mouse.click(*self.pixel(plane, point_ras, grid))
        self.settle()

    def drag(self, start, end, button="left"):
        self.page.mouse.move(*start)
        self.page.mouse.down(button=button)
        self.page.mouse.move(*end, steps=2)
        self.page.mouse.up(button=button)
        self.settle()

    def go_to(self, point_ras, grid):
        """Move the cursor there, without outlining."""
        self.press("c")
        self.click("axial", point_ras, grid)
        self.click("sagittal", point_ras, grid)
        self.press("d")

    def features(self):
        """In full, as the cells' tooltips give them."""
        cells = self.page.locator("[data-feature]").evaluate_all(
            "rows => rows.map(row => [row.dataset.feature, +row.querySelector('.value').title])"
        )
        return dict(cells)

    def expect_state(self, case_id, state):
        row = self.page.locator("#cases button", has=self.page.get_by_text(case_id, exact=True))
        expect(row.locator("[data-state]")).to_have_text(state)
