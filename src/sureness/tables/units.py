"""The resampling unit: the rows that must stay on one side of every split.

Rows are linked by patient, by study, by pair and by being copies, and a unit is a connected group
of them. Rows that seem to be one patient's, and that nothing links, stop the run.
"""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sureness.errors import InputError
from sureness.tables.cells import Flags, Floats, distinct_texts, id_key, to_levels
from sureness.tables.names import find_column, name_key, names_patient
from sureness.tables.rows import Rows
from sureness.wilcoxon import wilcoxon_area
from sureness.wording import listed

Codes = NDArray[np.intp]
"""A number a row, equal where rows belong together; -1 for a row that belongs with none."""

UNIT_COLUMN = "resampling_unit"
"""In features.csv, the id of the first lesion of each unit."""

MANY_LEVELS = 13
"""More values than a grade or a stage has."""
SELDOM = 9
"""Two rows have the same patient in fewer than 1 of this many pairs, unlike the same histology."""
MOST_SITES = 30
"""More values than this are no sites, however many rows each has."""
FEW_ROWS = 4
"""The most rows that a patient has on average, where only their number tells them from a site."""
SURE = 4.0
"""Standard errors beyond chance: about one false alarm in 30,000 columns."""
COPIES_SURE = 6.0
"""The same for near copies. Parts of real tables without any reach 4.5."""
ONE_CLASS = 0.8
"""Cohen's kappa for sharing a class, which a patient's rows reach and a site's do not."""
MOSTLY_ONE_CLASS = 0.3
"""The same for patients whose lesions differ in class, where their number shows them no sites."""
_MOST_FEATURES = 256
_MOST_PROBES = 300
_MOST_DISTANCES = 2**21
_DATE = re.compile(r"\d{1,4}[-/. ]\w{1,3}[-/. ]\d{2}|(19|20)\d\d[01]\d[0-3]\d$|\d\d?:\d\d")
_LETTERED = re.compile(r".*[^\W\d]")
_WORDS = re.compile(r"[^/\\]* [a-z]{4}[^/\\]*$")  # a remark, and no name, code or path
_MEASURE = re.compile(r"[(\[{][-\d']|-?\d*\.\d+( |$)|\d+ ?[x×] ?\d")  # a spacing, a box, a size
_LAST_PART = re.compile(r"[/\\][^/\\]*$|[ _.-][^ _./\\-]*$|(?<=\d)[a-zA-Z]+\d*$")
_REMEDY = (
    "Rows of one patient must be resampled together, or the results look better than they are. "
    "Name the patient column with --group (groups= in Python)"
)


def connect(links: Iterable[Codes], n_rows: int) -> Codes:
    """For each row, the first row of its connected group."""
    first, links = np.arange(n_rows), [link for link in links if _repeats(link).any()]
    if not links:
        return first
    from scipy.sparse import coo_array, csgraph  # slow to import, and seldom needed

    ends = [np.where(link < 0, first, _first_rows(link)) for link in links]
    edges = np.ones(n_rows * len(links)), (np.tile(first, len(links)), np.concatenate(ends))
    graph = coo_array(edges, shape=(n_rows, n_rows))
    return _first_rows(csgraph.connected_components(graph, directed=False)[1])


def codes_of(values: pd.Series, *, exact: bool = False) -> Codes:
    """Unless `exact`, letter case and leading zeros do not part a patient's rows."""
    codes, texts = distinct_texts(values)
    keys = texts if exact else map(id_key, texts)
    return pd.factorize(np.array([key or None for key in keys], object), sort=True)[0][codes]


def is_patient_column(values: pd.Series) -> bool:
    """By its name, unless its values say otherwise: pT is a stage, and "case" can be an outcome."""
    name = str(values.name)
    if not (names_patient(name) or name_key(name) in ("case", "pat", "pt")):
        return False
    n_levels = codes_of(values).max() + 1
    enough = MANY_LEVELS if not names_patient(name) else 3 if len(values) >= 10 else 1
    return bool(n_levels >= enough)


def _stated_links(rows: Rows, group: pd.Series | None, pair: pd.Series | None) -> list[Codes]:
    """The links that the user or `extract` stated, among the rows that are kept."""
    links = [codes_of(given[rows.kept]) for given in (group, pair) if given is not None]
    if group is not None and (links[0] < 0).any():
        raise InputError(
            f"Column {group.name!r} is empty for {listed(rows.ids[rows.kept][links[0] < 0])}. "
            "Every lesion needs its patient, so that a patient is never on both sides of a split. "
            "Merged cells are empty once saved as text: fill them."
        )
    if group is not None and pair is not None and (split := _split(links[1], links[0])).any():
        raise InputError(
            f"{pair.name} {to_levels(pair[rows.kept])[split][0]} belongs to more than one "
            "patient. Give each pair a value of its own across the whole table."
        )
    if stated := find_column(rows.table, UNIT_COLUMN):
        links.append(codes_of(rows.table[stated][rows.kept], exact=True))
    return links


def find_units(
    rows: Rows,
    features: pd.DataFrame,
    positive: Flags,
    group: pd.Series | None,
    pair: pd.Series | None,
    names: Iterable[str],
    numbers: Sequence[str],
) -> NDArray[np.str_] | None:
    """A name for each kept row's unit, or None if every row stands alone.

    `names` and `numbers` are the columns of text or identifiers, and of other numbers, that have
    no given part and are not excluded. Any of them may be the patient.
    """
    ids, others = rows.ids[rows.kept], [rows.table[name][rows.kept] for name in names]
    named = connect(links := _stated_links(rows, group, pair), len(ids))
    if rows.id_values is not None:
        own = rows.id_values[rows.kept]
        remedy = "these are different patients, name a unique column with --id"
        _refuse_split(rows, own, _split(codes_of(own, exact=True), named), otherwise=remedy)
        if (codes_of(own) < 0).any():
            others.append(own)
    # The column "patient" that `extract` adds holds ids, of which ab and AB are two.
    ours = find_column(rows.table, UNIT_COLUMN) is not None
    for column in filter(is_patient_column, others):
        _refuse_split(rows, column, _split(codes_of(column, exact=ours), named))
    others = [column for column in others if not (ours and column.name == "patient")]
    units = named
    if features.shape[1]:
        units = connect([*links, _copies(features)], len(ids))
        likeness = _Likeness(features.to_numpy(), positive, units)
        _check_columns(rows, others, numbers, likeness)
        _check_near_copies(rows, likeness, vouched=group is not None)
        if group is None:
            own_ids = [] if rows.id_values is None else [rows.id_values[rows.kept]]
            _check_stems(rows, own_ids + others, likeness)
    if copied := listed(ids[units != named], 12):
        rows.notes.append(f"Resampled with an earlier row that has the same features: {copied}.")
    if group is not None:
        return to_levels(group[rows.kept])[units]
    return ids[units] if _repeats(units).any() else None


def _first_rows(codes: Codes) -> Codes:
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return first[inverse]


def _repeats(codes: Codes) -> Flags:
    return (codes >= 0) & (np.bincount(codes + 1)[codes + 1] > 1)


def _split(codes: Codes, units: Codes) -> Flags:
    """The rows that share a code with an earlier row of another unit."""
    return (codes >= 0) & (units != units[_first_rows(codes)])


def _refuse_split(
    rows: Rows,
    column: pd.Series,
    split: Flags,
    evidence: str = "",
    otherwise: str = "it is not the patient, --exclude it",
) -> None:
    if split.any():
        raise InputError(
            f"Column {column.name!r} of {rows.source} repeats "
            f"{listed(dict.fromkeys(to_levels(column[split])), 3)}{evidence}. {_REMEDY}, as in "
            f"--group {column.name!r}; or, if {otherwise}. In `robustness`, --pair names the same "
            "lesion under different conditions."
        )


def _copies(features: pd.DataFrame) -> Codes:
    """Rows with the same features, where that can be no coincidence of a few whole numbers.

    It takes three values that no other row has, in columns that do not follow from each other.
    A whole number counts as half of one.
    """
    codes = pd.factorize(np.array([row.tobytes() for row in features.to_numpy()], object))[0]
    if not _repeats(codes).any():
        return codes
    some = features.iloc[:, :_MOST_FEATURES]
    low, high = some.rank(method="min"), some.rank(method="max")
    own = (high - low + 1).eq(np.bincount(codes)[codes], axis=0) * np.where(some % 1, 1, 0.5)
    return np.where(own.loc[:, ~low.T.duplicated()].sum(axis=1) >= 3, codes, -1)


def _chance(positive: Flags) -> float:
    """That two rows taken at random are of one class."""
    return 1 - 2 * positive.mean() * (1 - positive.mean())


def _kappa(agreement: float, chance: float, n_pairs: float) -> tuple[float, float]:
    """Cohen's kappa, and its z score."""
    kappa = (agreement - chance) / (1 - chance)
    return kappa, kappa * np.sqrt(n_pairs * (1 - chance) / chance)


class _Likeness:
    """How alike rows are in their features' ranks, in an order that the table's does not affect.

    Ties are broken at random, so that rows which agree in a few coarse features seem no closer
    than such features can show.
    """

    def __init__(self, values: Floats, positive: Flags, units: Codes) -> None:
        values = values[:, :: 1 + (values.shape[1] - 1) // _MOST_FEATURES]
        rng, n = np.random.default_rng(0), len(values)
        self.order = np.lexsort(values.T[:3])[rng.permutation(n)]
        self.positive, self.units = positive[self.order], units[self.order]
        shuffled = rng.random(values.T.shape).argsort()
        by_value = np.take_along_axis(values[self.order].T, shuffled, axis=1).argsort()
        self.ranks = np.empty(values.shape, np.float32)
        places = np.take_along_axis(shuffled, by_value, axis=1)
        np.put_along_axis(self.ranks.T, places, np.linspace(-1, 1, n), axis=1)

    def of_levels(
        self, codes: Codes, *, is_measure: bool = False, in_order: bool = False
    ) -> tuple[float, float, float]:
        """Whether rows that share a code are more alike than rows with neighbouring codes.

        A patient's are, and those of one age or one day are not. Gives Cohen's kappa for sharing
        a class, its z score, and Mann and Whitney's z for nearness of features within a class.
        `in_order` compares each row with the next, for codes that come from the rows' order.
        """
        codes = codes[self.order]
        counts = np.bincount(codes + 1)
        # One value that far more rows have, such as "not performed", is no patient.
        path = np.flatnonzero((codes >= 0) & (counts[codes + 1] <= 5 * counts[counts > 0].mean()))
        path = path[np.argsort((self.order if in_order else codes)[path], kind="stable")]
        a, b = path[:-1], path[1:]
        if not is_measure:  # Few steps pass from one code to another, so longer ones are added.
            step = max(2, 2 * len(path) // len(np.unique(codes)))
            c, d = path[:-step], path[step:]
            a, b = np.r_[a, c[codes[c] != codes[d]]], np.r_[b, d[codes[c] != codes[d]]]
        apart = self.units[a] != self.units[b]
        a, b = a[apart], b[apart]
        shared, agree = codes[a] == codes[b], self.positive[a] == self.positive[b]
        if not shared.any() or shared.all() or agree.all():
            return 0, 0, 0
        chance, steps = _chance(self.positive[path]), shared.sum()
        if is_measure:  # It may well predict the class, but then neighbouring values do too.
            chance = max(chance, (agree[~shared].sum() + 0.5) / ((~shared).sum() + 1))
            steps *= 1 - shared.mean()
        (kappa, z_class), z_near = _kappa(agree[shared].mean(), chance, steps), 0.0
        if (shared & agree).any() and (~shared & agree).any():
            distances = np.square(self.ranks[a] - self.ranks[b]).sum(axis=1)
            near, far = distances[shared & agree], distances[~shared & agree]
            z_near = (wilcoxon_area(near, far) - 0.5) / np.sqrt((1 / len(near) + 1 / len(far)) / 12)
        return kappa, z_class, z_near

    def near_copies(self) -> tuple[int, int] | None:
        """Two rows of one cluster, if many rows lie in tight little clusters of one class.

        With d[k] the distance to a row's k-th neighbour, k log(d[k+1] / d[k]) has one exponential
        distribution for every k if rows are independent. Clusters of k + 1 rows make it huge at k.
        """
        n = len(self.ranks)
        most = min(30, n // 10)  # of a patient's rows
        k = np.arange(1, most + min(30, n // 4) + 1)
        if most < 2 or np.bincount(self.units).max() > n // 2:
            return None
        probes = slice(min(_MOST_PROBES, max(50, _MOST_DISTANCES // n)))
        lengths = np.square(self.ranks).sum(axis=1)
        squares = lengths[probes, None] + lengths - 2 * self.ranks[probes] @ self.ranks.T
        squares[self.units[probes, None] == self.units] = np.inf
        gaps = k * np.diff(np.log(np.sort(squares)[:, : len(k) + 1].clip(1e-4)))
        # Each row's further gaps give its scale. The cap keeps a few rows from deciding.
        gaps = np.minimum(gaps[:, :most] / gaps[:, most:].mean(axis=1, keepdims=True), 12)
        z = (gaps.mean(axis=0) - 1) * np.sqrt(len(gaps) / (k[:most] + 1))
        if z.max() < COPIES_SURE:
            return None
        size, gaps = z.argmax() + 1, gaps[:, z.argmax()]
        rows = np.flatnonzero(gaps >= min(3, gaps.max()))
        nearest = squares.argsort()
        # Scanners make clusters too, but with both classes in them. Each pair is met twice.
        agreement = np.mean(self.positive[rows, None] == self.positive[nearest[rows, :size]])
        kappa, z_class = _kappa(agreement, _chance(self.positive), len(rows) / 2)
        if kappa < ONE_CLASS or z_class < 2.5:
            return None
        row = rows[squares[rows, nearest[rows, 0]].argmin()]
        return self.order[row], self.order[nearest[row, 0]]


def _check_columns(
    rows: Rows, names: Sequence[pd.Series], numbers: Sequence[str], likeness: _Likeness
) -> None:
    """Stop at the column that most behaves as a patient's identifier, whatever it is called."""
    found = [(_as_patient(column, likeness), column) for column in names]
    values = {name: rows.numbers(name)[0][rows.kept] for name in numbers}
    tied = [name for name, x in values.items() if len(np.unique(x)) < len(x)]
    for name in tied:
        if _many_levels(codes := pd.factorize(values[name], sort=True)[0]):
            kappa, z_class, z_near = likeness.of_levels(codes, is_measure=True)
            z = max(z_class, (z_class + z_near) / np.sqrt(2))
            # Each of many columns has its own chance of a false alarm.
            if kappa >= ONE_CLASS and z >= np.sqrt(SURE**2 + 2 * np.log(len(tied))):
                found.append((z, rows.table[name][rows.kept]))
    z, column = max(found, key=lambda entry: entry[0], default=(0, None))
    if z and column is not None:
        codes, merged = _unmerged(codes_of(column))
        if merged:
            evidence = ", if its empty cells were merged with those above: fill them"
            _refuse_split(rows, column.iloc[codes], _repeats(codes), evidence)
        _refuse_split(rows, column, _repeats(codes), ", as a patient's identifier does")


def _unmerged(codes: Codes) -> tuple[Codes, bool]:
    """Merged cells, once saved as text, leave all but a patient's first row empty.

    If the codes look so, gives that first row for each row, and True.
    """
    if codes.min() < 0 <= codes[0] and not _repeats(codes).any():
        return np.maximum.accumulate(np.where(codes < 0, 0, np.arange(len(codes)))), True
    return codes, False


def _as_patient(column: pd.Series, likeness: _Likeness) -> float:
    """How strongly a column of names repeats as patients do, as a z score; 0 if it does not."""
    codes, merged = _unmerged(codes_of(column))
    texts = [text for text in distinct_texts(column)[1] if text]
    if len(texts) < 10 or not _many_levels(codes) or _most(texts, _MEASURE):
        return 0
    kappa, z_class, z_near = likeness.of_levels(codes, in_order=merged)
    rows_each = np.count_nonzero(codes >= 0) / len(texts)
    few = rows_each < FEW_ROWS and not _most(texts, _DATE)
    no_site = few or (len(texts) > MOST_SITES and not merged and not _most(texts, _DATE))
    least = MOSTLY_ONE_CLASS if no_site else ONE_CLASS
    z = (z_class + z_near) / np.sqrt(2)
    if kappa >= least and z_near >= SURE - 1 and z >= SURE and (few or not merged):
        return float(z)
    # Under 20 values that each keep to one class could still be histological types.
    same_class = no_site and kappa >= ONE_CLASS and z_class >= SURE and len(texts) >= 20
    if merged:
        return z_class if same_class and is_patient_column(column) else 0
    # Too few repeats to test. Postcodes and day numbers repeat too, but in either class.
    rare = few and len(texts) >= MOST_SITES and rows_each <= 4 / 3 and kappa >= ONE_CLASS
    telling = z_class >= SURE - 1 or _most(texts, _LETTERED)
    suspect = rare and telling and not _most(texts, _WORDS)
    if same_class or (suspect and _split(codes[likeness.order], likeness.units).any()):
        return max(z_class, 1)
    return 0


def _check_stems(rows: Rows, columns: Iterable[pd.Series], likeness: _Likeness) -> None:
    """Identifiers and paths often begin with the patient: P7_left, P7_right, P7/mask2.nii."""
    for column in columns:
        if len(texts := distinct_texts(column)[1]) < len(column):
            continue
        stems = pd.Series([_LAST_PART.sub("", text) for text in texts])
        if _many_levels(codes := codes_of(stems, exact=True)):
            kappa, z_class, z_near = likeness.of_levels(codes)
            if kappa >= ONE_CLASS and min(z_class, z_near) >= SURE - 1:
                raise InputError(
                    f"Rows of {rows.source} whose {column.name!r} begins alike, as with "
                    f"{stems[_repeats(codes)].iloc[0]!r}, share their class and have similar "
                    f"features. {_REMEDY}; add one if there is none."
                )


def _most(texts: Sequence[str], pattern: re.Pattern[str]) -> bool:
    return 2 * sum(pattern.match(text[:200]) is not None for text in texts) > len(texts)


def _many_levels(codes: Codes) -> bool:
    """Whether some rows share a code, yet two rows taken at random seldom do."""
    counts = np.bincount(codes[codes >= 0])
    sharing, pairs = (counts * (counts - 1)).sum(), counts.sum() * (counts.sum() - 1)
    return bool(0 < sharing * SELDOM <= pairs)


def _check_near_copies(rows: Rows, likeness: _Likeness, *, vouched: bool) -> None:
    if not (twins := likeness.near_copies()):
        return
    one, other = rows.ids[rows.kept][sorted(twins)].tolist()
    finding = f"are near copies of others, as {one!r} and {other!r} are"
    if not vouched:
        raise InputError(
            f"Many rows of {rows.source} {finding}: they seem to be slices, scans or outlines of "
            f"one patient. {_REMEDY}; add one if there is none. If each row is a patient, name "
            "its identifier there. In `robustness`, --pair names a lesion under two conditions."
        )
    rows.notes.append(f"Many rows {finding}, yet of other patients. Check the patient column.")
