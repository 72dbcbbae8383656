from itertools import combinations

import numpy as np
import pytest
from matplotlib.cbook import boxplot_stats
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from sureness import InputError
from tests.robustness.cohorts import assess, paper_table

TABLE = paper_table()


@pytest.fixture(scope="module")
def result():
    return assess(TABLE, by="field_strength", breakdown="subtype")


@pytest.fixture
def ax():
    return Figure().add_subplot()


def points(ax, marker):
    return np.vstack([line.get_xydata() for line in ax.lines if line.get_marker() == marker])


def test_cases_are_shares_of_each_class_and_condition(result, ax):
    assert result.plot_cases(ax, "subtype") is ax
    shares = TABLE[~TABLE.y & (TABLE.site == "before")].subtype.value_counts(normalize=True)
    assert_allclose(ax.containers[0].datavalues, 100 * shares[["cyst", "fibroadenoma", ""]])


def test_distribution_functions_are_apart_by_the_ks_distance(result, ax):
    result.plot_distribution(ax, "G2", cumulative=True)
    grid = np.concatenate([line.get_xdata() for line in ax.lines])
    a, b = (
        y[np.searchsorted(x, grid, "right") - 1] for x, y in (c.get_data() for c in ax.lines[:2])
    )
    expected = result.features.query("feature == 'G2_irregularity'").ks_d_negative.iloc[0]
    assert np.abs(a - b).max() == pytest.approx(100 * expected)


def test_boxes_are_matplotlibs_own(result, ax):
    result.plot_boxes(ax, ["K1"])
    values = TABLE.K1_maximum_enhancement
    (expected,) = boxplot_stats(((values - values.min()) / np.ptp(values))[-178:].to_numpy())
    whiskers, box, median = (drawn.get_paths()[0].vertices[:2, 0] for drawn in ax.collections[-3:])
    names = ("whislo", "whishi", "q1", "q3", "med")
    assert_allclose([*whiskers, *box, median[0]], [expected[name] for name in names])
    assert_allclose(np.sort(ax.lines[-1].get_xdata()), np.sort(expected["fliers"]))


def test_stars_mark_the_distributions_that_differ(result, ax):
    result.plot_ks_tests(ax)
    starred = {ax.get_yticklabels()[round(y)].get_text() for _, y in points(ax, "*")}
    assert starred == {"G2 irregularity", "T3 difference entropy"}


def test_auc_points_are_the_strata_own_and_tags_do_not_collide(result, ax):
    result.plot_auc(ax, stratum=3, condition="LATER")
    rows = result.features.query("stratum != 'all' and stratum != '1.5' and verdict == 'different'")
    assert_allclose(points(ax, "X"), rows[["auc_a", "auc_b"]])
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent().padded(-1) for text in ax.texts]
    assert len(boxes) > 5 and not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_differences_and_the_grid_mark_the_reversal(result, ax):
    result.plot_differences(ax)
    ((delta, row),) = points(ax, "X")
    assert delta < -0.5 and ax.get_yticklabels()[round(row)].get_text().startswith("T3")
    grid = result.plot_summary(Figure().add_subplot(), ["T3"])
    assert sorted(points(grid, "X")[:, 0]) == [1, 2, 4, 5, 7, 8]


@pytest.mark.parametrize(
    ("matched", "baselines"), [(False, [34 / 114, 178 / 224]), (True, [0.5] * 2)]
)
def test_precision_is_drawn_against_its_baselines(result, ax, matched, baselines):
    result.plot_precision(ax, matched=matched)
    dashed = [line.get_ydata()[0] for line in ax.lines if line.get_linestyle() in (":", "--")]
    assert_allclose(dashed, baselines)


def test_unknown_names_are_refused(result, ax):
    with pytest.raises(InputError, match="These were made"):
        result.plot_auc(ax, stratum=7)
    with pytest.raises(InputError, match="Did you mean"):
        result.plot_boxes(ax, ["G2_irregular"])
    with pytest.raises(InputError, match="counted by: field_strength, subtype"):
        result.plot_cases(ax, "age")
