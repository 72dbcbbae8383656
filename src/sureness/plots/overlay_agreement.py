"""How well each feature agrees between outlines from different seeds."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sureness.catalogue import CATALOGUE
from sureness.cohort.repeatability import GOOD_ICC, SeedAgreement
from sureness.errors import InputError
from sureness.plots.style import GUIDE_COLOUR, PAGE_WIDTH_IN, SERIES_COLOURS


def plot_seed_agreement(agreement: SeedAgreement | None, ax: Axes) -> Axes:
    if agreement is None:
        raise InputError("No lesion was outlined from other seeds. Extract with seed_repeats.")
    table, places = agreement.features, np.arange(len(CATALOGUE))
    ax.axhline(GOOD_ICC, color=GUIDE_COLOUR, linewidth=0.6, linestyle="--")
    ax.vlines(places, table["icc_low"], table["icc_high"], color=SERIES_COLOURS[1], linewidth=1)
    ax.plot(places, table["icc"], "o", color=SERIES_COLOURS[1], markersize=3)
    ax.set_xticks(places, [feature.code for feature in CATALOGUE], rotation=90)
    ax.set(xlabel="Feature", ylabel="Intraclass correlation", xlim=(-1, len(places)))
    return ax


def seed_agreement_figure(agreement: SeedAgreement) -> Figure:
    figure = Figure((PAGE_WIDTH_IN, 2.4), layout="constrained")
    plot_seed_agreement(agreement, figure.subplots())
    return figure
