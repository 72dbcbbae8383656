"""Linear algebra on chosen rows of a small matrix, where a BLAS call costs more than the work.

Matrices and the vectors that go with their columns are padded with zeros to a multiple of TILE.
"""

import numpy as np

from sureness.jit import LANES, Floats, Indices, filled, kernel, load, store, total

TILE = 8
ROWS_IN_CACHE = 64


@kernel
def padded(size: int) -> int:
    return -(-size // TILE) * TILE


@kernel
def new_matrix(n_rows: int, n_columns: int) -> Floats:
    """Zeros, with padded rows that start on cache lines."""
    width = padded(n_columns)
    space = np.zeros(n_rows * width + TILE)
    start = -np.intp(space.ctypes.data) % 64 // 8
    return space[start : start + n_rows * width].reshape(n_rows, width)


@kernel
def project(rows: Floats, members: Indices, vector: Floats, out: Floats) -> None:
    """out[k] = rows[members[k]] · vector"""
    last = len(members) - 1
    for k in range(0, len(members), 2):
        other = min(k + 1, last)
        a, b = members[k], members[other]
        sum_a = sum_b = filled(0.0)
        for j in range(0, rows.shape[1], LANES):
            part = load(vector, j)
            sum_a = sum_a + load(rows, (a, j)) * part
            sum_b = sum_b + load(rows, (b, j)) * part
        out[k], out[other] = total(sum_a), total(sum_b)


@kernel
def add_rows(rows: Floats, members: Indices, weights: Floats, out: Floats) -> None:
    """out += Σ weights[k] rows[members[k]]"""
    in_fours = len(members) - len(members) % 4
    for k in range(0, in_fours, 4):
        a, b, c, d = members[k], members[k + 1], members[k + 2], members[k + 3]
        wa, wb, wc, wd = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        for j in range(0, rows.shape[1], LANES):
            part = wa * load(rows, (a, j)) + wb * load(rows, (b, j))
            part = part + wc * load(rows, (c, j)) + wd * load(rows, (d, j))
            store(out, j, load(out, j) + part)
    for k in range(in_fours, len(members)):
        for j in range(0, rows.shape[1], LANES):
            store(out, j, load(out, j) + weights[k] * load(rows, (members[k], j)))


@kernel
def add_outer_products(rows: Floats, members: Indices, weights: Floats, out: Floats) -> None:
    """out += Σ weights[k] r rᵀ, for r = rows[members[k]]; on and above the diagonal."""
    for start in range(0, len(members), ROWS_IN_CACHE):
        stop = min(start + ROWS_IN_CACHE, len(members))
        for top in range(0, len(out), TILE):
            _add_band(rows, members, weights, start, stop, top, out)


@kernel
def _add_band(
    rows: Floats, members: Indices, weights: Floats, start: int, stop: int, top: int, out: Floats
) -> None:
    """Rows `top` to `top + TILE` of the outer products. Each tile's sums stay in registers."""
    i = np.uintp(top)  # unsigned indices need no check for a negative value
    for j in range(top, rows.shape[1], LANES):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = filled(0.0)
        for k in range(np.uintp(start), np.uintp(stop)):
            row = rows[np.uintp(members[k]), i:]
            part = weights[k] * load(rows, (members[k], j))
            s0, s1, s2, s3 = (
                s0 + row[0] * part,
                s1 + row[1] * part,
                s2 + row[2] * part,
                s3 + row[3] * part,
            )
            s4, s5, s6, s7 = (
                s4 + row[4] * part,
                s5 + row[5] * part,
                s6 + row[6] * part,
                s7 + row[7] * part,
            )
        for offset, tile_row in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
            store(out, (top + offset, j), load(out, (top + offset, j)) + tile_row)


@kernel
def factorise(matrix: Floats, size: int, counting: Indices, inverses: Floats) -> None:
    """Turn the upper triangle of a positive definite A into U, where A = Uᵀ diag(U)⁻¹ U.

    `inverses` receives -1 / diag(U), and `counting` is 0, 1, 2 and so on. A direction that rounding
    has wiped out gets an inverse of 0, so that solutions leave it alone.
    """
    for k in range(size):
        inverses[k] = 1e-15 * matrix[k, k]  # until row k's turn, the least pivot to believe
    for top in range(0, size, TILE):
        _add_band(matrix, counting, inverses, 0, top, top, matrix)
        stop = min(top + TILE, size)
        for k in range(top, stop):
            inverses[k] = -1 / matrix[k, k] if matrix[k, k] > inverses[k] else 0.0
            for i in range(k + 1, stop):
                factor = matrix[k, i] * inverses[k]
                for j in range(top, matrix.shape[1], LANES):
                    store(matrix, (i, j), load(matrix, (i, j)) + factor * load(matrix, (k, j)))
    for k in range(size):
        for j in range(k - k % TILE, k + 1):
            matrix[k, j] = 0.0  # lets `solve` take whole registers across the diagonal


@kernel
def solve(factor: Floats, size: int, inverses: Floats, vector: Floats) -> None:
    """Turn b into A⁻¹ b, given what `factorise` made of A."""
    for k in range(size):
        multiple = vector[k] * inverses[k]
        for j in range(k - k % LANES, factor.shape[1], LANES):
            store(vector, j, load(vector, j) + multiple * load(factor, (k, j)))
    for k in range(size - 1, -1, -1):
        next_tile = k - k % TILE + TILE
        solved = filled(0.0)
        for j in range(next_tile, factor.shape[1], LANES):
            solved = solved + load(factor, (k, j)) * load(vector, j)
        excess = total(solved) - vector[k]
        for j in range(next_tile - 1, k, -1):
            excess += factor[k, j] * vector[j]
        vector[k] = excess * inverses[k]
