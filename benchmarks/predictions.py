"""Predictions of the linear models."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier

from benchmarks.distributions import by_falling_score, pairwise_proba, ranking_proba
from benchmarks.harness import Case, Job, same_result
from benchmarks.inputs import MILLION, dense, ranked, real_sets
from benchmarks.plain_fold import pairwise_probabilities, solve_linear_system
from pelara import (
    OneVsRestLogisticClassifier,
    PairwiseCouplingClassifier,
    PairwiseRanker,
    PlackettLuceClassifier,
    PlackettLuceRanker,
)
from pelara.arrays import Floats

_SHAPES = ((10, 2), (50, 5), (20, 26))  # Features and classes.
_EXACT = LogisticRegression(solver="newton-cholesky", tol=1e-10)
_SAME_MODEL = 1e-3  # Two fits agree only within their solvers' tolerance.


def of_classes(ours: Any, peer: Any, n_rows: int) -> Iterator[Case]:
    for n_features, n_classes in _SHAPES:
        X, y = dense(2000, n_features, n_classes)
        yield same_result(
            ours.fit(X, y).predict_proba,
            (np.resize(X, (n_rows, n_features)),),
            {type(peer).__name__: peer.fit(X, y).predict_proba},
            _SAME_MODEL,
            f"{n_features} features, {n_classes} classes",
        )


def of_other_inputs(n_rows: int) -> Iterator[Case]:
    X, y = dense(2000, 30, 3)
    forms = {
        "DataFrame": lambda X: pd.DataFrame(X).add_prefix("x"),
        "float32": np.float32,
        "sparse": lambda X: csr_array(X * (X > 1)),
        "list": np.ndarray.tolist,
    }
    for name, form in forms.items():
        ours, peer = (
            model.fit(form(X), y).predict_proba
            for model in (PlackettLuceClassifier(C=1, tol=1e-10), clone(_EXACT))
        )
        queries = form(np.resize(X, (n_rows, X.shape[1])))
        yield same_result(ours, (queries,), {"LogisticRegression": peer}, _SAME_MODEL, name)


def coupled() -> Iterator[Case]:
    for name, X, y in real_sets("paper"):
        ours = PairwiseCouplingClassifier(C=1, tol=1e-10).fit(X, y).predict_proba
        peer = partial(_couple, OneVsOneClassifier(_EXACT).fit(X, y))
        yield same_result(ours, (X,), {"scikit-learn and NumPy": peer}, _SAME_MODEL, name)


def of_plackett_luce_ranker(n_rows: int = 200_000) -> Iterator[Case]:
    X, Y = ranked(n_rows, 20, 10)
    model = PlackettLuceRanker(C=1).fit(X[:2000], Y[:2000])
    scores = partial(_scores, model)
    for method, arguments, peer in (
        (model.decision_function, (X,), scores),
        (model.predict, (X,), lambda X: by_falling_score(scores(X))),
        (model.predict_proba, (X,), lambda X: softmax(scores(X), axis=1)),
        (model.predict_pairwise, (X,), lambda X: pairwise_proba(scores(X))),
        (model.predict_ranking_proba, (X, Y), lambda X, Y: ranking_proba(Y, scores(X))),
    ):
        yield same_result(method, arguments, {"NumPy": peer})


def of_pairwise_ranker(n_rows: int = 200_000) -> Iterator[Case]:
    X, Y = ranked(n_rows, 20, 10)
    model = PairwiseRanker(C=1).fit(X[:2000], Y[:2000])
    yield same_result(model.predict, (X,), {"NumPy": partial(_vote, model)})
    yield same_result(model.predict_pairwise, (X,), {"NumPy": partial(_matrices, model)})


def _couple(models: OneVsOneClassifier, X: Floats) -> Floats:
    return solve_linear_system(pairwise_probabilities(models, X))


def _scores(model: Any, X: Floats) -> Floats:
    return X @ model.coef_.T + model.intercept_


def _vote(model: PairwiseRanker, X: Floats) -> Floats:
    unit = np.eye(model.n_labels_)
    winner_minus_loser = np.array([own - other for own, other in combinations(unit, 2)])
    return by_falling_score((expit(_scores(model, X)) - 0.5) @ winner_minus_loser)


def _matrices(model: PairwiseRanker, X: Floats) -> Floats:
    first, second = np.triu_indices(model.n_labels_, 1)
    wins = expit(_scores(model, X)).T
    matrices = np.full((model.n_labels_, model.n_labels_, len(X)), 0.5)
    matrices[first, second], matrices[second, first] = wins, 1 - wins
    return matrices.transpose(2, 0, 1)


_softmax = partial(of_classes, PlackettLuceClassifier(C=1, tol=1e-10), _EXACT)
_one_vs_rest = partial(
    of_classes, OneVsRestLogisticClassifier(C=1, tol=1e-10), OneVsRestClassifier(_EXACT)
)
_PLAIN = "Plain NumPy on the same coefficients"
JOBS = [
    Job(
        "coupling",
        "Coupled `predict_proba`",
        "A call per pair and batched `numpy.linalg.solve`",
        coupled,
        "2x",
    ),
    Job("one-row", "Linear `predict_proba`", "`LogisticRegression`", partial(_softmax, 1), "2x"),
    Job(
        "many-rows",
        "The same on a million rows",
        "`LogisticRegression`",
        partial(_softmax, MILLION),
        "Never slower",
    ),
    Job(
        "one-row",
        "One row of a DataFrame, float32, sparse or a list",
        "`LogisticRegression`",
        partial(of_other_inputs, 1),
    ),
    Job(
        "many-rows",
        "200,000 rows of those",
        "`LogisticRegression`",
        partial(of_other_inputs, 200_000),
    ),
    Job(
        "predict",
        "One-vs-rest `predict_proba`, 200,000 rows",
        "`OneVsRestClassifier`",
        partial(_one_vs_rest, 200_000),
    ),
    Job(
        "predict",
        "`PlackettLuceRanker`, 200,000 rows",
        _PLAIN,
        of_plackett_luce_ranker,
        itemised=True,
    ),
    Job("predict", "`PairwiseRanker`, 200,000 rows", _PLAIN, of_pairwise_ranker, itemised=True),
]
