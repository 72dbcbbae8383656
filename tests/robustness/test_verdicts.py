import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import average_precision_score, roc_auc_score

import sureness
from sureness.robustness.draws import draw
from tests.robustness.cohorts import assess, by_feature, cohort

SMALL = {"a": (40, 30), "b": (25, 50)}


@pytest.fixture(scope="module")
def planted():
    aucs = {"steady": 0.8, "inverse": 0.2, "shifted": 0.8, "noise": 0.5, "nudged": (0.8, 0.84)}
    aucs |= {"weaker": (0.9, 0.7), "lost": (0.85, 0.5), "turned": (0.85, 0.25)}
    table = cohort({"a": (1500, 1200), "b": (1300, 1600)}, **aucs)
    table["shifted"] += table.site == "b"
    return assess(table, 1000)


def test_planted_effects_get_their_verdicts(planted):
    found = planted.features.set_index("feature")
    assert found.verdict.to_dict() == {
        **dict.fromkeys(["steady", "inverse", "shifted", "nudged"], "equivalent"),
        **dict.fromkeys(["weaker", "turned"], "different"),
        **dict.fromkeys(["noise", "lost"], "not tested"),
    }
    assert list(found.index[found.auc_differs]) == ["nudged", "weaker", "turned"]
    assert found.paper_verdict[["steady", "nudged"]].tolist() == ["equivalent", "different"]
    assert list(found.index[found.ks_differs_negative]) == ["shifted"]
    assert found.ks_differs_positive[["shifted", "weaker", "lost", "turned"]].all()


def test_one_direction_serves_both_conditions(planted):
    found = planted.features.set_index("feature")
    assert found.direction[["steady", "inverse", "turned"]].tolist() == [1, -1, 1]
    assert_allclose(found.loc["inverse", ["auc_a", "auc_b"]].tolist(), 0.8, atol=0.025)
    assert found.delta_auc["turned"] == pytest.approx(-0.6, abs=0.03)
    assert found.notes["turned"] == "classifies in opposite directions"


def test_a_feature_that_stops_classifying_is_pointed_out(planted):
    lost = planted.features.set_index("feature").loc["lost"]
    assert (lost.classifies_in, lost.notes) == ("a", "classifies in a only")
    assert lost.auc_p_adjusted < 1e-6
    assert "the AUC changes for lost (0.8" in planted.findings[-1]


def test_only_unshifted_features_are_listed(planted):
    assert planted.equivalent == planted.no_difference_found == ["steady", "inverse"]


def test_a_small_cohort_is_inconclusive_and_says_what_it_would_take():
    result = assess(cohort(SMALL, same=0.8))
    (row,) = result.features.itertuples()
    assert (row.verdict, result.equivalent, result.no_difference_found) == (
        "inconclusive",
        [],
        ["same"],
    )
    assert row.smallest_margin > 0.1
    assert row.lesions_needed > 145
    wider = by_feature(cohort(SMALL, same=0.8), margin=row.smallest_margin + 1e-6)
    assert wider.verdict["same"] == "equivalent"


def test_the_papers_numbers_follow_from_the_resamples_as_defined():
    table = cohort(SMALL, up=0.85, down=(0.3, 0.1)).round(1)
    result = assess(table, 300)
    draws = draw(result.analysis.find(), 300, 0)
    counts, matched = (np.hstack(blocks).T[:300] for blocks in (draws.counts, draws.matched))
    y, shares = table.y.to_numpy(), [0.5, 0.025, 0.975]
    for _, row in result.features.iterrows():
        values, drawn = row.direction * table[row.feature].to_numpy(), {}
        wins = np.sign(values[y, None] - values[~y]) / 2 + 0.5
        at_or_above = 1.0 * (values[:, None] >= values)
        for side in "ab":
            for kind, weights in (("matched_", matched), ("", counts)):
                w = 1.0 * weights * (table.site == side).to_numpy()
                precisions = (w * y) @ at_or_above / np.maximum(w @ at_or_above, 1)
                drawn[f"{kind}average_precision_{side}"] = (w * y * precisions).sum(1) / (w @ y)
            drawn[f"auc_{side}"] = (w[:, y] @ wins * w[:, ~y]).sum(1) / (w @ y) / (w @ ~y)
        assert drawn["auc_b"][0] == pytest.approx(roc_auc_score(y, values, sample_weight=w[0]))
        expected = average_precision_score(y, values, sample_weight=w[0])
        assert drawn["average_precision_b"][0] == pytest.approx(expected)
        drawn["delta_auc"] = delta = drawn["auc_b"] - drawn["auc_a"]
        for name, column in drawn.items():
            found = row[[name, f"{name}_low", f"{name}_high"]].tolist()
            assert_allclose(found, np.quantile(column, shares), atol=1e-6)
        tail = min(np.sum(delta <= 1e-12), np.sum(delta >= -1e-12))
        assert row.bootstrap_p == pytest.approx(min(1, 2 * (1 + tail) / 301))
        beyond = max(np.sum(delta <= -0.1 + 1e-12), np.sum(delta >= 0.1 - 1e-12))
        assert row.bootstrap_equivalence_p == pytest.approx((1 + beyond) / 301)
        limits = np.quantile(delta, [row.paper_level / 2, 1 - row.paper_level / 2])
        assert_allclose([row.paper_delta_low, row.paper_delta_high], limits)
    assert_array_equal(result.features.sort_values("bootstrap_p").paper_level, [0.025, 0.05])
    assert_allclose(result.features[["prevalence_a", "prevalence_b"]], [[30 / 70, 50 / 75]] * 2)


def test_the_table_matches_r_and_proc(shared):
    data = pd.read_csv(shared("statistics/asah.csv"))
    found = sureness.assess_robustness(data, data.poor, "gender").features.set_index("feature")
    for row in pd.read_csv(shared("statistics/asah_ks_holm.csv")).itertuples():
        name = "ks_p_positive" if row.poor else "ks_p_negative"
        assert found[name][row.marker] == pytest.approx(row.p_exact_given_ties, rel=1e-10)
    areas = pd.read_csv(shared("statistics/asah_auc_delong.csv")).set_index(["subset", "marker"])
    for side, gender in (("a", "Female"), ("b", "Male")):
        expected = areas.loc[gender].loc[found.index, ["auc", "ci_low", "ci_high"]]
        assert_allclose(found.filter(like=f"delong_auc_{side}"), expected, rtol=1e-12)
    tests = pd.read_csv(shared("statistics/asah_delong_tests.csv")).set_index("first")
    assert_allclose(found.delong_p, tests.p[found.index + ":Female"], rtol=1e-10)


def test_pairs_match_procs_paired_test(shared):
    data = pd.read_csv(shared("statistics/asah.csv")).reset_index()
    long = data.melt(["index", "poor"], ["s100b", "wfns"], var_name="marker")
    found = sureness.assess_robustness(long, long.poor, "marker", pair="index").features
    tests = pd.read_csv(shared("statistics/asah_delong_tests.csv")).set_index(["first", "second"])
    assert_allclose(found.delong_p, tests.p["s100b", "wfns"], rtol=1e-10)


def test_pairing_shows_what_independent_samples_cannot():
    first = cohort({"a": (60, 60)}, steady=0.8, shifted=0.8).assign(link=range(120))
    second = first.assign(site="b", shifted=first.shifted + 0.3)
    second["steady"] += np.random.default_rng(1).normal(0, 0.1, 120)
    table = pd.concat([first, second[5:]], ignore_index=True).sample(frac=1, random_state=0)
    paired, apart = by_feature(table, pair="link"), by_feature(table.drop(columns="link"))
    assert (paired.verdict == "equivalent").all()
    assert (apart.verdict == "inconclusive").all()
    assert paired.ks_differs_positive.tolist() == [False, True]
    assert not apart.ks_differs_positive.any()


def test_copies_of_a_patients_lesion_add_no_evidence():
    table = cohort(SMALL, x=(0.7, 0.85))
    alone = by_feature(table, 2000)
    copies = table.loc[table.index.repeat(3)].rename_axis("person").reset_index()
    grouped = by_feature(copies, 2000, groups="person")
    same = ["auc_a_low", "auc_b_high", "delta_auc_low", "bootstrap_p", "delong_p", "auc_p"]
    assert_allclose(grouped[same], alone[same])
    assert_allclose(grouped.filter(like="ks_p_"), alone.filter(like="ks_p_"), atol=0.05)
    assert grouped.n_negative_a["x"] == 120


def test_each_feature_is_judged_on_the_lesions_that_have_it():
    table = cohort(SMALL, gaps=0.8, rare=0.8, whole=0.8).assign(flat=1.0)
    table.loc[::4, "gaps"] = np.nan
    table.loc[3:39, "rare"] = np.nan
    options = {"features": ["gaps", "rare", "whole", "flat"]}
    found, complete = (
        by_feature(table, **options),
        by_feature(table[["y", "site", "gaps"]].dropna()),
    )
    same = ["n_negative_a", "n_positive_b", "ks_p_negative", "delong_auc_b", "delong_p", "auc_p"]
    assert_allclose(found.loc[["gaps"], same], complete[same])
    assert found.auc_a["gaps"] == pytest.approx(complete.auc_a["gaps"], abs=0.015)
    assert found.verdict[["rare", "flat"]].tolist() == ["not tested"] * 2
    assert found.notes[["rare", "flat"]].tolist() == [
        "fewer than 5 with a value in some class",
        "constant",
    ]
    assert np.isnan(found.ks_p_negative["rare"]) and found.ks_p_positive["rare"] > 0
    assert (found.auc_a["flat"], found.ks_p_negative["flat"]) == (0.5, 1)
