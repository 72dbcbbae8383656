import json
from dataclasses import fields
from inspect import signature

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import sureness
from sureness.settings import RobustnessSettings
from sureness.tables.feature_lists import read_feature_list
from tests.robustness.cohorts import assess, cohort

TABLE = cohort({"a": (400, 400), "b": (400, 400)}, x0=0.8, x1=(0.9, 0.6))


def test_arrays_series_and_column_names_give_the_same_table():
    named = assess(TABLE).features
    X = TABLE[["x0", "x1"]]
    for given in (
        (X, TABLE.y, TABLE.site),
        (X.to_numpy(), 1 * TABLE.y.to_numpy(), list(TABLE.site)),
    ):
        assert_frame_equal(sureness.assess_robustness(*given, 500).features, named)


def test_every_setting_is_a_keyword():
    renamed = {"resamples": "n_resamples", "random_seed": "rng"}
    options = {renamed.get(field.name, field.name) for field in fields(RobustnessSettings)}
    assert options <= set(signature(sureness.assess_robustness).parameters)


def test_a_generators_seed_is_recorded_and_repeats_the_run():
    result = assess(TABLE, rng=np.random.default_rng(5))
    seed = result.summary()["robustness"]["settings"]["random_seed"]
    assert_frame_equal(assess(TABLE, rng=seed).features, result.features)


@pytest.mark.parametrize(
    ("breakdown", "names"),
    [
        ("room", ["room"]),
        (["room", "wing"], ["room", "wing"]),
        ({"my, own": pd.Series(["p", "q"] * 800, name="other")}, ["my, own"]),
        (["p", "q"] * 800, ["category"]),
    ],
)
def test_breakdowns_take_names_values_or_a_mapping(breakdown, names):
    result = assess(TABLE.assign(room="r", wing="w"), 100, breakdown=breakdown)
    assert result.cases["column"].unique().tolist() == ["(all)", *names]


def test_saved_files_hold_the_result_in_full(tmp_path):
    result = assess(TABLE)
    result.save(tmp_path, report=False)
    saved = pd.read_csv(tmp_path / "robustness.csv", converters={"auc_p": float})
    assert list(saved) == list(result.features)
    assert saved.auc_p.tolist() == result.features.auc_p.tolist()
    for name in ("equivalent.txt", "no-difference-found.txt"):
        listed = read_feature_list(tmp_path / name)
        assert listed.names == ("x0",) and listed.lesions
    (counts,) = json.loads((tmp_path / "summary.json").read_text())["robustness"]["comparisons"]
    assert (counts["equivalent"], counts["different"], counts["shifted"]) == (1, 1, 1)


def test_a_notebook_shows_users_text_as_text():
    page = assess(TABLE.rename(columns={"x0": "<b>"}).replace({"site": {"a": "<i>"}}))._repr_html_()
    assert "&lt;b&gt;" in page and "<b>" not in page and "<i>" not in page
