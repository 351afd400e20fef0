"""Fitting the linear models."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import combinations
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from threadpoolctl import ThreadpoolController

from benchmarks.harness import Call, Case, Job
from benchmarks.inputs import MILLION, MORE_SHAPES, SHAPES, dense, real_sets
from benchmarks.plain_ranker import ScipyRanker
from benchmarks.tolerances import at_equal_accuracy
from pelara import (
    OneVsRestLogisticClassifier,
    PairwiseCouplingClassifier,
    PairwiseRanker,
    PlackettLuceClassifier,
    PlackettLuceRanker,
)
from pelara.arrays import Features, Floats, Ints

_LARGEST_DENSE_HESSIAN, _QUICK_HESSIAN = 3_000, 1_000  # In parameters.
_LARGEST_HESSIAN_IN_A_SEARCH = 200
_PATIENCE = 15  # In times of ours. On some tables, the search would otherwise take many minutes.
_MOST_ROWS_FOR_ALL_FOLDS = 3_000
_logistic = partial(LogisticRegression, max_iter=1000, random_state=0)
# liblinear penalises the intercept. Scaled like this, it reaches the common optimum all the same.
_BINARY_SOLVERS = {
    "newton-cholesky": partial(_logistic, solver="newton-cholesky"),
    "liblinear": partial(_logistic, solver="liblinear", intercept_scaling=100),
    "newton-cg": partial(_logistic, solver="newton-cg"),
    "lbfgs": partial(_logistic, solver="lbfgs"),
}


def softmax_on_real_sets(study: str) -> Iterator[Case]:
    for name, X, y in real_sets(study):
        yield from (_softmax(name, X, y, C) for C in (1, 100))


def softmax_on_shapes() -> Iterator[Case]:
    for name, make in SHAPES.items():
        yield replace(_softmax(name, *make(), C=1), trace_memory=True)


def softmax_on_more_shapes() -> Iterator[Case]:
    for name, make in MORE_SHAPES.items():
        yield _softmax(name, *make(), C=1)


def softmax_against_one_thread() -> Iterator[Case]:
    for shape in (MILLION, 50, 5), (400_000, 100, 2), (200_000, 30, 20):
        ours = partial(_fit, PlackettLuceClassifier, *dense(*shape), C=1)
        alone = partial(_with_threads, ThreadpoolController(), 1, ours)
        np.testing.assert_array_equal(
            _with_threads(ThreadpoolController(), 2, ours).coef_, alone().coef_
        )
        yield Case("{:,} x {}, {} classes".format(*shape), ours, {"one thread": alone})


def _with_threads(pools: ThreadpoolController, threads: int, call: Call) -> Any:
    with pools.limit(limits=threads):
        return call()


def binary_classifiers(kind: type, wrapper: type, C: float = 100) -> Iterator[Case]:
    for name, X, y in real_sets("paper"):
        fits = {
            solver: partial(_fit_wrapped, wrapper, partial(make, C=C), X, y)
            for solver, make in _BINARY_SOLVERS.items()
        }
        objective = _pairs_objective if wrapper is OneVsOneClassifier else _rest_objective
        ours = partial(_fit, kind, X, y, C=C)
        case = at_equal_accuracy(
            kind.__name__, f"{name} C={C}", ours, fits, partial(objective, X, y, C)
        )
        yield replace(case, has_n_jobs=True)


def plackett_luce_rankers() -> Iterator[Case]:
    for name, X, Y in real_sets("ranking-records"):
        for C in 1, 100:
            ours, peer = partial(_fit, PlackettLuceRanker, X, Y, C=C), ScipyRanker(X, Y, C)
            fits = {"L-BFGS-B": peer.fit}
            yield at_equal_accuracy("ranker", f"{name} C={C}", ours, fits, peer.objective)


def pairwise_rankers() -> Iterator[Case]:
    """The peers run at their default tolerance, with no demand on their accuracy."""
    for name, X, Y in real_sets("ranking-records"):
        ours = partial(_fit, PairwiseRanker, X, Y, C=1)
        ours()
        peers = {
            solver: partial(_fit_each_pair, _BINARY_SOLVERS[solver], X, Y)
            for solver in ("newton-cholesky", "liblinear")
        }
        yield Case(name, ours, peers)


def automatic_penalty() -> Iterator[Case]:
    """Time one training fold. The test loss is pooled over all folds, or one for large sets."""
    search = partial(LogisticRegressionCV, scoring="neg_log_loss")
    for name, X, y in real_sets("paper"):
        folds = list(StratifiedKFold(5, shuffle=True, random_state=1).split(X, y))
        tested = folds if len(y) < _MOST_ROWS_FOR_ALL_FOLDS else folds[:1]
        loss = _pooled_log_loss(PlackettLuceClassifier(), X, y, tested)
        loss_ratio = loss / _pooled_log_loss(search(), X, y, tested)
        training = X[folds[0][0]], y[folds[0][0]]
        solvers = ["lbfgs"]
        if _n_parameters(X, y) <= _LARGEST_HESSIAN_IN_A_SEARCH:
            solvers.append("newton-cholesky")
        ours = partial(_fit, PlackettLuceClassifier, *training)
        peers = {solver: partial(_fit, search, *training, solver=solver) for solver in solvers}
        yield Case(
            name, ours, peers, f"log loss {loss_ratio:.3f} times", loss_ratio, has_n_jobs=True
        )


def _n_parameters(X: Features, y: Ints) -> int:
    return (X.shape[1] + 1) * (y.max() + 1)


def _softmax(name: str, X: Features, y: Ints, C: float) -> Case:
    solvers = ["newton-cg", "lbfgs"]
    if _n_parameters(X, y) <= _LARGEST_DENSE_HESSIAN:
        solvers.insert(0 if _n_parameters(X, y) <= _QUICK_HESSIAN else 2, "newton-cholesky")
    if issparse(X):
        solvers += ["sag", "saga"]
    fits = {solver: partial(_fit, _logistic, X, y, C=C, solver=solver) for solver in solvers}
    if find_spec("sklearnex") and not issparse(X):  # It speeds up only this solver.
        intelex = import_module("sklearnex.linear_model").LogisticRegression
        fits["intelex lbfgs"] = partial(_fit, intelex, X, y, C=C, max_iter=1000)
    return at_equal_accuracy(
        "PlackettLuceClassifier",
        f"{name} C={C}",
        partial(_fit, PlackettLuceClassifier, X, y, C=C),
        fits,
        lambda model: _objective(model.coef_, model.intercept_, X, y, C),
        _PATIENCE,
    )


def _fit(make: Callable[..., Any], X: Features, y: np.ndarray, **parameters: Any) -> Any:
    return make(**parameters).fit(X, y)


def _fit_wrapped(wrapper: type, make: Callable[..., Any], X: Features, y: Ints, tol: float) -> Any:
    return wrapper(make(tol=tol)).fit(X, y)


def _fit_each_pair(make: Callable[..., Any], X: Features, Y: Floats) -> None:
    for i, j in combinations(range(Y.shape[1]), 2):
        wins = Y[:, i] < Y[:, j]
        if wins.any() and not wins.all():
            make().fit(X, wins)


def _objective(coef: Floats, intercept: Floats, X: Features, y: Ints, C: float) -> float:
    scores = X @ np.atleast_2d(coef).astype(np.float64).T + intercept
    if scores.shape[1] == 1:
        scores = np.c_[np.zeros(len(y)), scores]
    return -log_softmax(scores, axis=1)[np.arange(len(y)), y].sum() + (coef**2).sum() / (2 * C)


def _rest_objective(X: Features, y: Ints, C: float, model: Any) -> float:
    return sum(
        _objective(coef, intercept, X, (y == own).astype(int), C)
        for own, (coef, intercept) in enumerate(_binary_parameters(model))
    )


def _pairs_objective(X: Features, y: Ints, C: float, model: Any) -> float:
    total, pairs = 0.0, combinations(model.classes_, 2)
    for (first, second), parameters in zip(pairs, _binary_parameters(model), strict=True):
        rows = (y == first) | (y == second)
        predicted = second if isinstance(model, OneVsOneClassifier) else first
        total += _objective(*parameters, X[rows], (y[rows] == predicted).astype(int), C)
    return total


def _binary_parameters(model: Any) -> list[tuple[Floats, Floats]]:
    if isinstance(model, OneVsOneClassifier | OneVsRestClassifier):
        return [(binary.coef_, binary.intercept_) for binary in model.estimators_]
    return list(zip(model.coef_, model.intercept_, strict=True))


def _pooled_log_loss(model: Any, X: Features, y: Ints, folds: list[tuple[Ints, Ints]]) -> float:
    return sum(
        log_loss(y[test], model.fit(X[rows], y[rows]).predict_proba(X[test]), labels=np.unique(y))
        for rows, test in folds
    )


JOBS = [
    Job(
        "fit",
        "`PlackettLuceClassifier.fit`, 14 sets, C=1 and 100",
        "Fastest scikit-learn solver",
        partial(softmax_on_real_sets, "paper"),
        "5x, 2x on each",
    ),
    Job(
        "fit-tables",
        "`PlackettLuceClassifier.fit`, 18 everyday tables, C=1 and 100",
        "Fastest solver of scikit-learn and scikit-learn-intelex",
        partial(softmax_on_real_sets, "tables"),
        "6x, 3x on each",
        itemised=True,
        one_thread=True,
    ),
    Job(
        "fit-threads",
        "`PlackettLuceClassifier.fit`, tall data",
        "The same on one thread",
        softmax_against_one_thread,
        "1.5x with two threads",
        itemised=True,
    ),
    Job(
        "shapes",
        "`PlackettLuceClassifier.fit`, generated shapes",
        "Fastest scikit-learn solver",
        softmax_on_shapes,
        "2x, never slower, at most 1.5 times the memory",
        itemised=True,
    ),
    Job(
        "shapes",
        "The same, more shapes",
        "Fastest scikit-learn solver",
        softmax_on_more_shapes,
        itemised=True,
    ),
    Job(
        "pairwise",
        "`PairwiseCouplingClassifier.fit`",
        "`OneVsOneClassifier`, fastest solver",
        partial(binary_classifiers, PairwiseCouplingClassifier, OneVsOneClassifier),
        "5x",
    ),
    Job(
        "ovr",
        "`OneVsRestLogisticClassifier.fit`",
        "`OneVsRestClassifier`, fastest solver",
        partial(binary_classifiers, OneVsRestLogisticClassifier, OneVsRestClassifier),
        "4x",
    ),
    Job(
        "ranker",
        "`PlackettLuceRanker.fit`, 21 sets",
        "Vectorised NumPy under L-BFGS-B",
        plackett_luce_rankers,
        "5x",
    ),
    Job(
        "rpc",
        "`PairwiseRanker.fit`, 21 sets",
        "A `newton-cholesky` or `liblinear` fit per pair",
        pairwise_rankers,
    ),
    Job("auto-c", '`C="auto"`', "`LogisticRegressionCV`, faster solver", automatic_penalty, "10x"),
]
