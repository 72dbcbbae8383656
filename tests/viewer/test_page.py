"""The page in a real browser, against the real command."""

import json

import nibabel
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from sureness.cli import main
from sureness.image import LPS_TO_RAS
from sureness.readers.study import read_study
from tests.viewer.driving import serving
from tests.viewer.studies import LARGE, NOTHING, SMALL, STORAGE, grid_of, write_manifest

MARKUP = "<img src=x onerror=alert(1)>/../&#"
REAL = {
    "duke-153": ("axial", [-92.67, -106.69, -40.61]),
    "ucsf-06": ("sagittal", [113.8, -45.53, -10.59]),
}


def read_csv(path):
    return pd.read_csv(path, index_col="id", engine="pyarrow")


def extract(manifest):
    out = manifest.parent / "out"
    main(["extract", str(manifest), "--out", str(out), "--no-report", "--jobs", "1"])
    return read_csv(out / "features.csv")


def assert_same_features(shown, row):
    assert len(shown) == 38
    np.testing.assert_array_equal(list(shown.values()), row[list(shown)].to_numpy(float))


def outlined_points(tab):
    """The centres of the voxels inside the outline that the page holds, in RAS mm."""
    return tab.page.evaluate(
        """async () => {
            const { currentLesion, state } = await import("./state.js");
            const { mask } = currentLesion();
            const [is, js, ks] = mask.shape.map((length, axis) =>
                Array.from({ length }, (_, n) => mask.start[axis] + n));
            const voxels = is.flatMap((i) => js.flatMap((j) => ks.map((k) => [i, j, k])));
            const inside = voxels.filter((voxel) => mask.has(voxel));
            return JSON.stringify(inside.map((voxel) => state.study.toRas(voxel)));
        }"""
    )


def outline_on_screen(tab, plane):
    """The left, top, right and bottom of the amber pixels."""
    return tab.page.locator(f"#{plane} .overlay").evaluate(
        """(canvas) => {
            const { width, height } = canvas;
            const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
            const { left, top } = canvas.getBoundingClientRect();
            const [xs, ys] = [[], []];
            for (let n = 0; n < data.length / 4; n++) {
                if (data[4 * n] < 240 || data[4 * n + 2] > 20) continue;
                xs.push(left + (n % width));
                ys.push(top + Math.floor(n / width));
            }
            return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
        }"""
    )


def grey_at(tab, plane, place):
    return tab.page.locator(f"#{plane} .image").evaluate(
        """(canvas, [x, y]) => {
            const { left, top, width, height } = canvas.getBoundingClientRect();
            const at = [((x - left) / width) * canvas.width, ((y - top) / height) * canvas.height];
            return canvas.getContext("2d").getImageData(...at.map(Math.floor), 1, 1).data[0];
        }""",
        place,
    )


@pytest.fixture(scope="module")
def running(browser, tmp_path_factory):
    rows = [{"id": name, "study": name} for name in STORAGE] + [{"id": MARKUP, "study": "<i>.nii"}]
    manifest = write_manifest(tmp_path_factory.mktemp("cohort"), rows)
    with serving(manifest) as address:
        yield manifest, address


@pytest.fixture
def tab(running, visit):
    """On a cohort without marks."""
    manifest, address = running
    manifest.with_name("manifest.csv.marks.json").unlink(missing_ok=True)
    return visit(address)


def test_clicks_in_real_studies_give_what_extract_gives_and_survive_a_crash(
    visit, unpacked, tmp_path
):
    paths = {name: unpacked(f"studies/{name}.tar.xz") for name in REAL}
    manifest = write_manifest(tmp_path, [{"id": n, "study": str(p)} for n, p in paths.items()])
    features, points = {}, {}
    with serving(manifest) as address:
        tab = visit(address)
        for name, (plane, seed_lps) in REAL.items():
            tab.open(name)
            tab.expect_state(name, "no seed")
            expect(tab.page.locator(".view.large")).to_have_id(plane)
            seed, grid = LPS_TO_RAS * seed_lps, read_study(paths[name]).grid
            tab.go_to(seed, grid)
            tab.click(plane, seed, grid)
            features[name], points[name] = tab.features(), outlined_points(tab)
        tab.press("a")
    tab.press("x")
    expect(tab.page.locator("#message")).to_contain_text("The server does not answer")

    table = extract(manifest)
    assert features["duke-153"]["S1_volume"] == pytest.approx(3869, rel=0.2)  # Duke's own
    assert features["ucsf-06"]["S1_volume"] == pytest.approx(40600, rel=0.2)  # UCSF's own
    for name in REAL:
        assert_same_features(features[name], table.loc[name])
        mask = nibabel.load(tmp_path / "out" / "masks" / f"{name}.nii.gz")
        voxels = nibabel.affines.apply_affine(np.linalg.inv(mask.affine), json.loads(points[name]))
        assert sorted(np.rint(voxels).tolist()) == np.argwhere(mask.dataobj).tolist()

    with serving(manifest) as address:
        tab = visit(address)
        tab.expect_state("ucsf-06", "accepted")
        assert_same_features(tab.features(), table.loc["duke-153"])


@pytest.mark.parametrize(
    ("storage", "plane", "sides"),
    [
        ("axial", "axial", "R L A P"),
        ("sagittal", "sagittal", "A P S I"),
        ("oblique", "axial", "RA LP AL PR"),
    ],
)
def test_a_ball_is_round_and_in_its_place_in_all_views(tab, running, storage, plane, sides):
    grid = grid_of(storage)
    tab.open(storage)
    tab.press("m")
    tab.click(plane, LARGE, grid)  # the projection finds the depth
    tab.press("m")
    tab.go_to(LARGE, grid)
    expect(tab.page.locator(f"#{plane} .side")).to_have_text(sides.split())
    for view in ("axial", "sagittal", "coronal"):
        left, top, right, bottom = outline_on_screen(tab, view)
        centre, width = tab.pixel(view, LARGE, grid), right - left
        assert [(left + right) / 2, (top + bottom) / 2] == pytest.approx(centre, abs=width / 12)
        assert bottom - top == pytest.approx(width, rel=0.15)
        assert grey_at(tab, view, centre) > 150 > 50 > grey_at(tab, view, [left, top])
    assert_same_features(tab.features(), extract(running[0]).loc[storage])


def test_lesions_are_added_boxed_judged_and_undone(tab, running):
    grid = grid_of("axial")
    tab.go_to(LARGE, grid)
    tab.click("axial", LARGE, grid)
    whole = tab.features()
    tab.click("axial", NOTHING, grid)
    expect(tab.page.locator("#message")).to_contain_text("No lesion at")
    assert tab.features() == whole

    tab.press("b")
    corners = LARGE + np.array([[12, 12, 0], [-3, -12, 0]])
    tab.drag(*(tab.pixel("axial", corner, grid) for corner in corners))
    boxed = tab.features()
    assert 0.6 < boxed["S1_volume"] / whole["S1_volume"] < 0.9
    tab.press("u")
    assert tab.features() == whole
    tab.drag(*(tab.pixel("axial", corner, grid) for corner in corners))
    tab.press("a")
    tab.go_to(SMALL, grid)
    tab.click("axial", SMALL, grid)
    expect(tab.page.locator("#message")).to_contain_text("is accepted")

    tab.press("l")
    tab.click("axial", SMALL, grid)
    tab.expect_state("axial_lesion2", "done")
    small = tab.features()
    tab.press("Delete")
    expect(tab.page.locator("#cases button")).to_have_count(4)
    tab.press("Control+z", "n", "x")
    tab.expect_state("sagittal", "rejected")

    table = extract(running[0])
    assert_same_features(boxed, table.loc["axial"])
    assert_same_features(small, table.loc["axial_lesion2"])
    assert table.loc["sagittal", "status"] == "rejected"


def test_the_image_controls(tab):
    grid, page = grid_of("axial"), tab.page
    caption, image = page.locator("#axial .caption"), page.locator("#axial .image")
    tab.go_to(SMALL + np.array([0, 0, 0.5]), grid)
    expect(caption).to_contain_text("17 / 26")
    place = tab.pixel("axial", SMALL, grid)
    page.mouse.move(*place)
    page.mouse.wheel(0, 120)
    expect(caption).to_contain_text("18 / 26")
    tab.press("ArrowUp")
    expect(caption).to_contain_text("17 / 26")

    def value():
        return float(page.locator("#readout").inner_text().split()[-1])

    assert value() == pytest.approx(90, abs=15)
    tab.press("ArrowRight", "ArrowRight")
    expect(page.locator("#frame-name")).to_have_text("Post 3 of 3, 240 s, subtracted")
    assert value() == pytest.approx(140, abs=15)
    tab.press("s")
    assert value() == pytest.approx(240, abs=15)

    grey, fitted = grey_at(tab, "axial", place), image.bounding_box()
    tab.drag(place, np.add(place, [0, 80]).tolist(), "right")
    assert grey_at(tab, "axial", place) < grey - 30
    tab.drag(place, np.add(place, [40, 0]).tolist(), "middle")
    assert image.bounding_box()["x"] == pytest.approx(fitted["x"] + 40, abs=1)
    tab.press("+")
    assert image.bounding_box()["width"] == pytest.approx(1.25 * fitted["width"], abs=1)
    tab.press("r")
    assert (grey_at(tab, "axial", place), image.bounding_box()) == (grey, fitted)
    tab.expect_state("axial", "no seed")


def test_a_second_tab_overwrites_nothing(tab, running, visit):
    grid, other = grid_of("axial"), visit(running[1])
    for one, point in ((tab, LARGE), (other, SMALL)):
        one.press("m")
        one.click("axial", point, grid)
    expect(other.page.locator("#message")).to_contain_text("changed in another tab")
    assert other.features() == tab.features() != {}


def test_an_unreadable_study_gives_its_reason_and_text_stays_text(tab):
    tab.open(MARKUP)
    tab.page.reload()
    tab.settle()
    expect(tab.page.locator("#lesion")).to_have_text(MARKUP)
    expect(tab.page.locator("#curtain")).to_contain_text("<i>.nii does not exist")
    tab.expect_state(MARKUP, "failed")
    assert tab.page.locator("img, i").count() == 0
    tab.press("x", "p")
    tab.expect_state(MARKUP, "rejected")
    expect(tab.page.locator("#curtain")).to_be_hidden()


def test_the_model_says_what_predict_says(visit, tmp_path):
    rng = np.random.default_rng(0)
    malignant = np.arange(80) % 2
    training = {
        "diagnosis": np.where(malignant, "malignant", "benign"),
        "S2_effective_diameter": rng.normal(15 + 3 * malignant, 3),
        "K1_maximum_enhancement": rng.normal(1.4 + 0.2 * malignant, 0.3),
    }
    table, model, predicted = tmp_path / "t.csv", tmp_path / "m" / "model.npz", tmp_path / "p.csv"
    pd.DataFrame(training).to_csv(table, index=False)
    options = "--label diagnosis --positive malignant --classifiers lda --resamples 50 --no-report"
    assert main(["evaluate", str(table), "--out", str(model.parent), *options.split()]) == 0
    manifest = write_manifest(tmp_path, [{"id": "new", "study": "axial"}])
    with serving(manifest, "--model", model) as address:
        tab = visit(address)
        tab.press("m")
        tab.click("axial", LARGE, grid_of("axial"))
    extract(manifest)
    main(["predict", str(model), str(tmp_path / "out" / "features.csv"), "--out", str(predicted)])
    row = read_csv(predicted).loc["new"]

    opinion = tab.page.locator(".opinion")
    expect(opinion).to_contain_text(f"{row.lda_output:.0%} likely malignant")
    expect(opinion).to_contain_text(f"{row.lda_corrected_sureness:.0%} sure (corrected)")
    expect(opinion).to_contain_text(f"interval {row.lda_low:.0%} to {row.lda_high:.0%}")
    expect(opinion).to_contain_text(f"calls it {'malignant' if row.lda_positive else 'benign'}")
    expect(opinion.locator("circle")).to_have_count(81)
    expect(tab.page.locator("td.place svg")).to_have_count(2)
    expect(tab.page.get_by_text("not a medical device")).to_have_count(1)
