"""Each option is written once, and reaches both the command line and Python."""

import inspect
import json
import re
from dataclasses import fields

import numpy as np
import pytest

import sureness
from sureness.cli import app, main
from sureness.settings import EvaluationSettings
from sureness.settings.keywords import IN_PYTHON
from tests.cohort.cohorts import write_manifest, write_studies
from tests.evaluation.cases import labelled_table

TABLE = {"label", "positive", "negative", "labels", "sheet", "out", "no_report"}
"""What a file needs and arrays do not."""
FUNCTIONS = {
    "demo": (sureness.demo, ()),
    "run": (sureness.run, ()),
    "extract": (sureness.extract_cohort, ()),
    "summarize": (sureness.summarize, ("out", "no_report")),
    "evaluate": (sureness.evaluate, TABLE),
    "robustness": (sureness.assess_robustness, TABLE),
}


def options_of(command):
    arguments = app[command].assemble_argument_collection(parse_docstring=True)
    return {a.name[2:].replace("-", "_"): a for a in arguments if re.match("--[a-z]", a.name)}


@pytest.mark.parametrize("command", FUNCTIONS)
def test_every_option_is_a_keyword_with_help_and_the_same_default(command):
    function, absent = FUNCTIONS[command]
    keywords = inspect.signature(function).parameters
    renamed = IN_PYTHON | {"no_report": "report"}
    renamed |= {"group": "groups", "id": "ids"} if "X" in keywords else {}
    options = options_of(command)
    assert len(options) > 5 and all(option.parameter.help for option in options.values())
    for name in options.keys() - {"scheduler", *absent}:
        default = keywords[renamed.get(name, name)].default
        assert name in ("out", "no_report") or default == options[name].field_info.default
    assert [name for name in keywords if f"\n{name}\n    " not in function.__doc__] == []


@pytest.mark.parametrize("command", ["extract", "run", "view"])
def test_the_settings_of_features_reach_every_command_that_measures(command):
    assert {field.name for field in fields(sureness.FeatureSettings)} < set(options_of(command))


@pytest.mark.parametrize(
    ("keyword", "advice"),
    [("jobs", "n_jobs"), ("gray_levels", "grey_levels"), ("xyz", "It has manifest, out")],
)
def test_an_unknown_keyword_is_named_with_advice(keyword, advice):
    with pytest.raises(sureness.InputError, match=f"no keyword '{keyword}'.*{advice}"):
        sureness.extract_cohort("manifest.csv", **{keyword: 1})


def test_extraction_takes_a_seed_or_a_generator(tmp_path):
    manifest = write_manifest(tmp_path, write_studies(tmp_path, 1))

    def seed_used(**given):
        sureness.extract_cohort(manifest, tmp_path / "out", report=False, **given)
        return json.loads((tmp_path / "out/summary.json").read_bytes())["settings"]["random_seed"]

    assert (seed_used(rng=1), seed_used(random_seed=2), seed_used(rng=np.int64(3))) == (1, 2, 3)
    assert seed_used(rng=np.random.default_rng(0)) == seed_used(rng=np.random.default_rng(0)) > 3


@pytest.mark.parametrize("given", ["lda, svm", ["lda", "svm"], np.array(["lda", "svm"])])
def test_settings_hold_names_as_a_tuple(given):
    assert EvaluationSettings(classifiers=given) == EvaluationSettings()


def test_a_name_may_hold_a_comma(tmp_path):
    table = labelled_table().rename(columns={"f0": "size, mm"})
    quick = {"n_resamples": 10, "size_features": ["size, mm"]}
    result = sureness.evaluate(table, table.dx == "malignant", {"a, b": "lda"}, **quick)
    assert result.analysis.settings.classifiers == ("a, b",) and result.summary()["size_baseline"]

    table.to_csv(tmp_path / "t.csv", index=False)
    line = "evaluate --label dx --positive malignant --resamples 10 --no-report --features"
    paths = [str(tmp_path / "t.csv"), "--out", str(tmp_path)]
    assert main([*line.split(), "f2,size, mm", *paths]) == 0
    assert json.loads((tmp_path / "summary.json").read_bytes())["features"] == ["f2", "size, mm"]


def test_categories_of_one_name_and_other_values_stay_apart():
    table = labelled_table().assign(site=["a", "b"] * 50)
    other = table.site.sort_values(ignore_index=True).str.upper()
    result = sureness.evaluate(
        table, table.dx == "malignant", "lda", 10, subgroup="site", condition=other
    )
    assert set(result.subgroups.level) == {"a", "b"} and set(result.conditions.level) == {"A", "B"}
