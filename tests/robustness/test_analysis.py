import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import ks_2samp

import sureness
from sureness import InputError
from sureness.robustness import measuring
from tests.robustness.cohorts import assess, cohort, paper_table

TWO = {"a": (30, 30), "b": (30, 30)}


def test_each_condition_is_compared_with_the_reference_and_small_ones_are_named():
    sizes = {"10": (90, 90), "2": (90, 90), "3.0": (90, 90), "7": (30, 4), "8": (9, 0)}
    table = cohort(sizes, x=(0.2, 0.9, 0.9, 0.9, 0.9))
    result = assess(table)
    assert result.features.condition_a.tolist() == ["2", "2"]
    assert result.features.condition_b.tolist() == ["3.0", "10"]
    assert result.features.auc_differs.tolist() == [False, True]
    assert result.no_difference_found == []
    assert "7 (negative: 30; positive: 4), 8 (negative: 9; positive: 0)" in result.notes[0]
    assert assess(table, reference=3).features.condition_a.tolist() == ["3.0", "3.0"]


def test_a_stratum_gives_what_it_would_alone_and_a_small_one_is_named():
    parts = {"all": TWO, "big": TWO, "tiny": {"a": (9, 9), "b": (9, 2)}, "": TWO}
    table = pd.concat(
        [cohort(s, seed, x=0.8).assign(room=name) for seed, (name, s) in enumerate(parts.items())],
        ignore_index=True,
    )
    result = assess(table, by="room")
    assert result.features.stratum.tolist() == ["(all)", "all", "big"]
    alone = assess(table[table.room == "big"]).features
    assert_frame_equal(result.features[2:].reset_index(drop=True), alone.assign(stratum="big"))
    assert "no stratum: 120" in result.notes[0]
    assert "b within tiny (negative: 9; positive: 2)" in result.notes[1]


def test_a_loss_within_a_stratum_keeps_a_feature_off_the_lists():
    sizes = {"a": (300, 300), "b": (300, 300)}
    parts = [cohort(sizes, 0, x=(0.8, 0.5), z=0.7), cohort(sizes, 1, x=(0.5, 0.8), z=0.7)]
    table = pd.concat(
        [part.assign(room=f"r{i}") for i, part in enumerate(parts)], ignore_index=True
    )
    assert assess(table).equivalent == ["x", "z"]
    assert assess(table, by="room").equivalent == ["z"]


def test_lesions_without_a_condition_are_counted_and_left_out():
    table = cohort(TWO, x=0.8)
    table.loc[:2, "site"] = None
    result = assess(table)
    assert result.features.n_negative_a[0] == 27
    assert result.notes == ("Lesions with no value of site are left out: 3.",)


def test_numbers_do_not_depend_on_jobs_or_batches(monkeypatch):
    table = paper_table().assign(person=np.arange(338) // 2)
    whole = assess(table, 700, groups="person", n_jobs=1).features
    monkeypatch.setattr(measuring, "VALUES_AT_ONCE", 7000)
    for n_jobs in (1, 3):
        found = assess(table, 700, groups="person", n_jobs=n_jobs).features
        assert_frame_equal(found, whole, check_exact=True)
    assert not assess(table, 700, groups="person", rng=1).features.auc_a.equals(whole.auc_a)


def test_size_features_are_shown_and_tested_only_when_chosen():
    table = paper_table()
    found = assess(table).features
    sizes = found[~found.tested]
    assert [name[:2] for name in sizes.feature] == ["S1", "S2", "S3", "S4"]
    assert (sizes.verdict == "not tested").all() and sizes.auc_a.notna().all()
    assert found.ks_level_negative.min() == 0.05 / 34
    assert assess(table, features="all").features.ks_level_negative.min() == 0.05 / 38


@pytest.mark.parametrize(("n_features", "expected"), [(2, 2000), (7, 2800)])
def test_resamples_grow_with_the_number_of_features(n_features, expected):
    table = cohort(TWO, **{f"x{i}": 0.7 for i in range(n_features)})
    assert assess(table, None).summary()["robustness"]["settings"]["resamples"] == expected


def test_too_few_resamples_for_the_papers_test_are_noted():
    table = cohort(TWO, **{f"x{i}": 0.9 for i in range(4)})
    assert "paper_verdict is unreliable" in assess(table, 100).notes[0]


def test_table_1_and_the_voxel_check():
    table = paper_table()
    result = assess(table, by="field_strength", breakdown="subtype")
    cases = result.cases.set_index(["column", "value", "condition", "class"]).sort_index()
    assert cases.lesions["(all)"].tolist() == [80, 34, 46, 178]
    assert_allclose(cases.share["(all)"], [0.70, 0.30, 0.21, 0.79], atol=0.005)
    here = table[table.y & (table.site == "later")]
    counted = cases.xs(("later", "positive"), level=("condition", "class"))
    assert counted.share["subtype", "(missing)"] == (here.subtype == "").mean()
    assert counted.lesions["field_strength", "1.5"] == (here.field_strength == "1.5").sum()
    sizes = counted.lesions["S4 maximum linear size (mm)"]
    expected = here.S4_maximum_linear_size.value_counts().sort_index().tolist()
    assert sizes[["≤5", ">5 to 10", ">10 to 20", ">50 to 100", ">100"]].tolist() == expected

    before = table[table.site == "before"]
    gap = ks_2samp(*(part for _, part in before.voxel_volume_mm3.groupby(before.y))).statistic
    assert result.voxel_size.ks_d[0] == pytest.approx(gap)
    assert (result.voxel_size.ks_p < 0.05).tolist() == [False, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": "c"}, "Choose from: a, b"),
        ({"by": "site"}, "cannot also give strata"),
        ({"by": "rom"}, "no column 'rom'"),
        ({"by": [1, 2]}, "one value for each of 120"),
        ({"margin": 0}, "between 0 and 1"),
        ({"margin": float("nan")}, "between 0 and 1"),
        ({"n_resamples": 0}, "100 or more"),
        ({"n_resamples": 10**7}, "the limit is"),
        ({"rng": -1}, "0 or more"),
        ({"n_jobs": 0}, "number of jobs"),
        ({"groups": np.arange(120) // 10}, "at least 5 patients"),
        ({"groups": np.arange(120), "pair": np.arange(120) % 60}, "more than one patient"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        assess(cohort(TWO, x=0.7), **options)


def test_one_usable_condition_is_refused_with_the_counts():
    with pytest.raises(InputError, match=r"Too small: b \(negative: 3; positive: 30\)"):
        assess(cohort({"a": (30, 30), "b": (3, 30)}, x=0.7))


def test_too_few_permutations_for_so_many_features_are_refused():
    with pytest.raises(InputError, match="at least 680"):
        assess(paper_table(), 500, groups=np.arange(338) // 2)


@pytest.mark.parametrize("condition", ["field_strength", "manufacturer"])
def test_a_real_table_agrees_with_scipy(shared, condition):
    table = pd.read_csv(shared("tables/duke-tumours.csv"))
    found = sureness.assess_robustness(table, table.ER, condition, 200).features
    assert len(found) == 192
    for row in found[::12].itertuples():
        values = table[table.ER == 1].dropna(subset=row.feature).groupby(condition)[row.feature]
        a, b = values.get_group(row.condition_a), values.get_group(row.condition_b)
        expected = ks_2samp(a, b, method="exact")
        assert (row.n_positive_a, row.n_positive_b) == (len(a), len(b))
        assert row.ks_d_positive == pytest.approx(expected.statistic)
        assert row.ks_p_positive <= expected.pvalue * (1 + 1e-8)  # ties can only lower it
