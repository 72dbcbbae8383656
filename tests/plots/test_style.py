import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from sureness.plots.style import LONGEST_FEATURE, short_names

PIECES = st.sampled_from(["wavelet_", "LLH_", "LHL_", "glcm_", "a" * 30, "1", "2", "…"])


@given(st.sets(st.lists(PIECES, min_size=1, max_size=12).map("".join)), st.sampled_from([12, 72]))
def test_no_two_names_share_a_label(names, longest):
    assert len(set(short_names(names, longest).values())) == len(names)


def test_names_that_differ_only_in_the_middle_show_the_difference():
    names = [f"{'left_breast_' * 6}{band}{'_glcm_contrast' * 6}" for band in ("LLH", "LHL", "HLL")]
    labels = list(short_names(names, 40).values())
    assert "LLH" in labels[0] and "LHL" in labels[1] and "HLL" in labels[2]
    assert max(map(len, labels)) <= 41


def test_dukes_names_are_written_whole(shared):
    names = list(pd.read_csv(shared("tables/duke-tumours.csv"), nrows=0))
    assert list(short_names(names, LONGEST_FEATURE).values()) == names
