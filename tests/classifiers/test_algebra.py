import numpy as np
import pytest
from numpy.testing import assert_allclose

from sureness.classifiers.algebra import (
    add_outer_products,
    add_rows,
    factorise,
    new_matrix,
    padded,
    project,
    solve,
)
from sureness.classifiers.svm import interior_point as newton


def in_kernel_form(values, n_rows=None):
    matrix = new_matrix(n_rows or len(values), values.shape[1])
    matrix[: len(values), : values.shape[1]] = values
    return matrix


@pytest.mark.parametrize(("n", "p"), [(1, 1), (3, 8), (7, 9), (150, 33)])
def test_operations_on_chosen_rows_match_numpy(n, p):
    rng = np.random.default_rng(n)
    rows = in_kernel_form(rng.normal(size=(n + 2, p)))
    members, weights = rng.permutation(n + 2)[:n], rng.random(n)
    chosen, vector = rows[members], rows[0]

    projected, summed, outer = np.zeros(n), vector.copy(), new_matrix(padded(p), p)
    project(rows, members, vector, projected)
    add_rows(rows, members, weights, summed)
    add_outer_products(rows, members, weights, outer)

    assert_allclose(projected, chosen @ vector, atol=1e-12)
    assert_allclose(summed, vector + weights @ chosen, atol=1e-12)
    assert_allclose(np.triu(outer), np.triu(chosen.T * weights @ chosen), atol=1e-11)


@pytest.mark.parametrize("size", [1, 2, 8, 9, 33, 70])
def test_solve_matches_numpy(size):
    rng = np.random.default_rng(size)
    root = rng.normal(size=(size, size + 3))
    right = rng.normal(size=size)
    factor, vector = in_kernel_form(root @ root.T, padded(size)), in_kernel_form(right[None])[0]
    inverses = np.zeros(size)
    factorise(factor, size, np.arange(size), inverses)
    solve(factor, size, inverses, vector)
    assert_allclose(vector[:size], np.linalg.solve(root @ root.T, right), rtol=1e-7)


@pytest.mark.parametrize("by_row", [False, True])
def test_both_forms_of_the_newton_equations_give_the_same_step(by_row):
    rng, size = np.random.default_rng(0), 13
    rows, members = new_matrix(20, size), np.array([0, 1, 3, 4, 7, 8, 9, 12, 15, 19])
    rows[:, :size] = np.column_stack([rng.normal(size=(20, size - 1)), rng.choice([-1, 1], 20)])
    weights, step = 10 ** rng.uniform(-3, 3, 10), new_matrix(1, size)[0]
    step[:size] = rng.normal(size=size)
    chosen = rows[members, :size]
    system = np.diag(np.r_[np.ones(size - 1), 0]) + chosen.T * weights @ chosen
    expected = np.linalg.solve(system, step[:size])

    products = newton.row_products(rows if by_row else rows[:0], size)
    space = newton.new_space(rows, products)
    equations = newton.set_equations(rows, products, members, weights, size, np.arange(20), space)
    newton.solve_equations(equations, rows, members, size, step)
    assert equations.by_row == by_row
    assert_allclose(step[:size], expected, atol=1e-9)
