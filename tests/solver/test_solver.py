"""Every route through the solver must reach the optimum of the same objective."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import minimize as scipy_minimize
from scipy.special import log_softmax
from threadpoolctl import threadpool_limits

from pelara import OneVsRestLogisticClassifier, PlackettLuceClassifier
from pelara.likelihoods.classes import ClassLikelihood
from pelara.likelihoods.rankings import RankingLikelihood
from pelara.solver.costs import Detail
from pelara.solver.features import CopiedBlock, FeatureBlock
from pelara.solver.linear import RowGroup, binary_objective, fit_linear, label_objective
from pelara.solver.objective import Penalty
from pelara.solver.products import add_product
from pelara.solver.scaling import standardisation

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def classes_of(X, K, rng, strength=1.0):
    scores = X @ rng.normal(size=(X.shape[1], K))
    return (strength * scores / scores.std() + rng.gumbel(size=scores.shape)).argmax(axis=1)


def equation_15(flat, X, y, C):
    """The penalised loss and its gradient, literally."""
    parameters = flat.reshape(y.max() + 1, -1)
    W, log_proba = parameters[:, :-1], log_softmax(X @ parameters[:, :-1].T + parameters[:, -1], 1)
    residual = np.exp(log_proba) - np.eye(len(W))[y]
    value = -log_proba[np.arange(len(y)), y].sum() + (W**2).sum() / (2 * C)
    return value, np.c_[(X.T @ residual).T + W / C, residual.sum(axis=0)].ravel()


def gap_to_optimum(coef, intercept, X, y, C):
    """How much SciPy can still gain from the fitted parameters, relative to the objective."""
    fitted, options = np.c_[coef, intercept].ravel(), {"ftol": 0, "gtol": 0, "maxiter": 60}
    best = scipy_minimize(equation_15, fitted, (X, y, C), "L-BFGS-B", True, options=options)
    return equation_15(fitted, X, y, C)[0] / best.fun - 1


def objectives(rng):
    """With so many rows, a sampled Hessian would be far off."""
    X, weights = rng.normal(5, 3, (6000, 3)), rng.random(6000) / 100
    yield label_objective(X, RankingLikelihood(rng.integers(3, size=(6000, 4)) * 1.0, weights))
    yield label_objective(
        sparse.csr_array(X), ClassLikelihood(rng.integers(2, size=6000), 2, weights)
    )
    group = RowGroup(slice(None), np.arange(2), rng.integers(-1, 2, (2, 6000)))
    yield binary_objective(X, weights, [group], 2)


def test_gradients_and_hessians_match_finite_differences(rng):
    for unpenalised in objectives(rng):
        objective = unpenalised.with_penalty(Penalty(0.5, 2.0))
        B, P = objective.design.shape
        at, wanted = rng.normal(size=(B, P)), np.ones(B, bool)
        ahead = [objective.evaluate(at + step, wanted) for step in 1e-5 * np.eye(P)]
        behind = [objective.evaluate(at - step, wanted) for step in 1e-5 * np.eye(P)]
        gradients, hessians = (
            np.stack([a[part] - b[part] for a, b in zip(ahead, behind, strict=True)], -1) / 2e-5
            for part in (0, 1)
        )
        assert_allclose(objective.evaluate(at, wanted)[1], gradients, atol=1e-6)
        assert_allclose(objective.information(at), hessians, atol=1e-6)


@pytest.mark.parametrize("detail", Detail)
def test_each_preconditioner_reaches_the_optimum(detail, rng):
    X = rng.normal(size=(1500, 12)) @ rng.normal(size=(12, 12)) + 4
    y = classes_of(X, 6, rng, strength=3)
    objective = label_objective(X, ClassLikelihood(y, 6))
    objective.design.costs.preconditioners |= {other: np.inf for other in Detail if other > detail}
    fit = fit_linear(objective, 1.0)
    assert fit.converged
    assert gap_to_optimum(fit.coef, fit.intercept, X, y, 1.0) < 1e-6


def tall_and_sorted(rng):
    X = rng.standard_t(3, size=(100_000, 4))
    y = classes_of(X, 3, rng)
    y[:3] = 3
    return X[np.argsort(y)], np.sort(y)


def text_like(rng):
    X = sparse.random_array((2000, 30_000), density=1e-3, rng=rng, format="csr")
    return X, classes_of(X, 6, rng, strength=3)


def with_classes(X, K, rng):
    return X, classes_of(X, K, rng, strength=2)


SHAPES = {
    "tall": tall_and_sorted,
    "sparse": text_like,
    "wide": lambda rng: with_classes(rng.normal(size=(100, 3000)), 4, rng),
    "one-hot": lambda rng: with_classes(np.eye(60)[rng.integers(60, size=3000)] * 3, 4, rng),
    "many classes": lambda rng: with_classes(rng.normal(size=(4000, 10)), 100, rng),
    "float32": lambda rng: with_classes(rng.normal(size=(70_000, 64)).astype("f4"), 3, rng),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_awkward_shapes_reach_the_optimum_in_few_iterations(shape, rng):
    X, y = SHAPES[shape](rng)
    y = np.unique(y, return_inverse=True)[1]
    model = PlackettLuceClassifier(C=1).fit(X, y)
    assert gap_to_optimum(model.coef_, model.intercept_, X.astype(float), y, 1) < 1e-6
    assert model.n_iter_ < 50


def test_nearly_collinear_features_are_not_cut_short(rng):
    X = rng.normal(size=(3000, 10))
    y = classes_of(X, 4, rng, strength=3)
    tangled = X[:, :1] + np.c_[np.zeros(3000), 1e-4 * X[:, 1:]]
    expected = PlackettLuceClassifier(C=np.inf).fit(X, y).predict_proba(X)
    actual = PlackettLuceClassifier(C=np.inf).fit(tangled, y).predict_proba(tangled)
    assert_allclose(actual, expected, atol=1e-3)


def peak_bytes_of_fit(model, X, y):
    model.fit(X[:5000], y[:5000])  # Loading the kernels would count as memory.
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_float32_features_are_not_copied(rng):
    X, y = with_classes(rng.standard_normal((100_000, 50), np.float32), 5, rng)
    assert peak_bytes_of_fit(PlackettLuceClassifier(C=1), X, y) < X.nbytes / 2


@pytest.mark.parametrize("kind", [PlackettLuceClassifier, OneVsRestLogisticClassifier])
def test_wide_sparse_features_stay_sparse(kind, rng):
    X, y = text_like(rng)
    model = kind()
    assert peak_bytes_of_fit(model, X, y) < 8 * X.shape[0] * X.shape[1] / 4
    assert model.score(X, y) > 0.3


@pytest.mark.parametrize("n_vectors", [1, 2, 3, 4, 9])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32, sparse.csr_array])
def test_products_equal_numpys(n_vectors, form, rng):
    dense = rng.integers(-3, 4, (23, 45)).astype(float)
    across, down = rng.normal(size=(n_vectors, 45)), rng.normal(size=(n_vectors, 23))
    for vectors, matrix, plain in (across, form(dense).T, dense.T), (down, form(dense), dense):
        out = np.ones((n_vectors, plain.shape[1]))
        add_product(vectors, matrix, out)
        assert_allclose(out, 1 + vectors @ plain)


@pytest.mark.parametrize(
    ("kind", "form"),
    [(CopiedBlock, np.asarray), (FeatureBlock, np.asarray), (FeatureBlock, sparse.csr_array)],
)
def test_sampled_grams_keep_outliers_and_are_close(kind, form, rng):
    X, curvature = rng.normal(size=(5000, 3)).clip(0), rng.random((3, 5000)) ** 8
    scaling = standardisation(X)
    X[17], curvature[:, 17] = 1000, 1e-4
    rows, block = np.c_[scaling.apply(X), np.ones(5000)], kind(form(X), scaling)

    def grams(per_row):
        sums = np.zeros((3, 4, 4))
        block.add_grams(curvature, per_row, np.arange(3), sums)
        return np.tril(sums) + np.tril(sums, -1).mT

    exact = np.einsum("bi,ij,ik->bjk", curvature, rows, rows)
    assert_allclose(grams(np.inf), exact)
    assert_allclose(np.linalg.eigvals(np.linalg.solve(exact, grams(1 / 5000))).real, 1, atol=0.25)


def test_correlated_wide_features_take_few_iterations(rng):
    X = rng.normal(size=(300, 20)) @ rng.normal(size=(20, 1500)) + rng.normal(size=(300, 1500))
    y = classes_of(X, 3, rng, strength=3)
    model = PlackettLuceClassifier(C=0.01).fit(X, y)
    assert gap_to_optimum(model.coef_, model.intercept_, X, y, 0.01) < 1e-6
    assert model.n_iter_ < 35


@pytest.mark.parametrize("kind", [PlackettLuceClassifier, OneVsRestLogisticClassifier])
def test_any_number_of_threads_gives_the_same_bits(kind, rng):
    X, y = with_classes(rng.normal(size=(100_000, 25)), 3, rng)
    fits = []
    for threads in 1, 2, 3:
        with threadpool_limits(threads):
            fits.append(kind(C=1).fit(X, y).coef_.tobytes())
    assert len(set(fits)) == 1


def test_moments_survive_large_offsets_and_constant_columns(rng):
    X = rng.normal(size=(500, 3)) * [1, 1, 0] + [0, 1e9, 0.1]
    scaling = standardisation(X)
    assert_allclose(scaling.scale[:2], 1 / X.std(axis=0)[:2])
    assert scaling.varies.tolist() == [True, True, False]


def test_rare_categories_that_a_sample_misses_do_not_stall_the_fit(rng):
    """Rows without any level have short norms, yet only they tell the levels from the intercept."""
    levels = rng.integers(8, size=(20_000, 5))
    levels[rng.random(levels.shape) < 5e-4] = 8
    X = np.eye(9)[levels][:, :, :8].reshape(len(levels), -1)
    assert PlackettLuceClassifier(C=100).fit(X, classes_of(X, 2, rng)).n_iter_ < 20
