"""The linear estimators and the couplings."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import sklearn
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier

from benchmarks.harness import Case, Job
from benchmarks.inputs import ROOT, SHAPES, dense, real_sets
from benchmarks.peers import (
    ACCURACY,
    ScipyRanker,
    logistic_objective,
    logistic_regressions,
    loosest_accurate,
)
from pelara import (
    OneVsRestLogisticClassifier,
    PairwiseCouplingClassifier,
    PlackettLuceClassifier,
    PlackettLuceRanker,
)
from pelara.arrays import Features, Floats, Ints

# Finding the peers' tolerances takes longer than timing them. Delete this file to search again.
_SEARCHES = ROOT / "results" / f"peer-tolerances-scikit-learn-{sklearn.__version__}.json"


def at_equal_accuracy(
    name: str,
    ours: Callable[..., Any],
    fits: dict[str, Callable[[float], Any]],
    objective: Callable[[Any], float],
    kind: str,
) -> Case:
    """`ours` runs at its default tolerance, and must be accurate enough there."""
    optimum = objective(ours(tol=1e-11))
    gap = objective(ours()) / optimum - 1
    if gap > ACCURACY:
        raise AssertionError(f"pelara ends {gap:.1e} above the optimum on {name}.")
    known = json.loads(_SEARCHES.read_text()) if _SEARCHES.exists() else {}
    if (key := f"{kind} {name}") not in known:
        known[key] = loosest_accurate(fits, objective, optimum)
        _SEARCHES.parent.mkdir(exist_ok=True)
        _SEARCHES.write_text(json.dumps(known, indent=1))
    peers = {f"{name} tol={tol:.0e}": partial(fits[name], tol) for name, tol in known[key].items()}
    return Case(name, ours, peers, f"gap {gap:.0e}")


def classifier_case(
    name: str,
    kind: type,
    X: Features,
    y: Ints,
    C: float,
    wrap: Callable[[Any], Any],
    objective: Callable[[Any], float],
) -> Case:
    size = (X.shape[1] + 1) * (y.max() + 1 if kind is PlackettLuceClassifier else 1)
    fits = {
        solver: lambda tol, make=make: wrap(make(tol=tol)).fit(X, y)
        for solver, make in logistic_regressions(C, size).items()
    }
    return at_equal_accuracy(
        f"{name} C={C}", lambda **tol: kind(C=C, **tol).fit(X, y), fits, objective, kind.__name__
    )


def softmax_case(name: str, X: Features, y: Ints, C: float) -> Case:
    def objective(model: Any) -> float:
        return logistic_objective(model.coef_, model.intercept_, X, y, C)

    return classifier_case(name, PlackettLuceClassifier, X, y, C, lambda model: model, objective)


def softmax_on_real_sets() -> Iterator[Case]:
    for name, X, y in real_sets("paper"):
        yield from (softmax_case(name, X, y, C) for C in (1, 100))


def softmax_on_shapes() -> Iterator[Case]:
    for name, make in SHAPES.items():
        yield softmax_case(name, *make(), C=1)


def binary_objective(model: Any, X: Features, y: Ints, C: float, pairwise: bool) -> float:
    """The sum over all binary problems."""
    if hasattr(model, "estimators_"):
        sign = -1 if pairwise else 1  # scikit-learn's pair models predict the second class.
        parameters = [(sign * e.coef_[0], sign * e.intercept_[0]) for e in model.estimators_]
    else:
        parameters = list(zip(model.coef_, model.intercept_, strict=True))
    classes = range(y.max() + 1)
    problems = combinations(classes, 2) if pairwise else ((k, None) for k in classes)
    total = 0.0
    for (coef, intercept), (winner, loser) in zip(parameters, problems, strict=True):
        rows = (y == winner) | (y == loser) if pairwise else slice(None)
        total += logistic_objective(coef[None], intercept, X[rows], 1 * (y[rows] == winner), C)
    return total


def binary_fits(pairwise: bool) -> Iterator[Case]:
    kind = PairwiseCouplingClassifier if pairwise else OneVsRestLogisticClassifier
    wrap = OneVsOneClassifier if pairwise else OneVsRestClassifier
    for name, X, y in real_sets("paper"):
        objective = partial(binary_objective, X=X, y=y, C=100, pairwise=pairwise)
        yield classifier_case(name, kind, X, y, 100, wrap, objective)


def couple_with_numpy(models: list[Any], X: Features, K: int) -> Floats:
    r = np.zeros((len(X), K, K))
    for model, (i, j) in zip(models, combinations(range(K), 2), strict=True):
        r[:, j, i] = model.predict_proba(X)[:, 1]
        r[:, i, j] = 1 - r[:, j, i]
    r[:, range(K), range(K)] = -r.sum(axis=1)
    r[:, -1] = 1
    return np.linalg.solve(r, np.eye(K)[-1])


def coupled_predictions() -> Iterator[Case]:
    for name, X, y in real_sets("paper"):
        ours = PairwiseCouplingClassifier(C=1).fit(X, y)
        models = OneVsOneClassifier(LogisticRegression(solver="newton-cholesky")).fit(X, y)
        peer = partial(couple_with_numpy, models.estimators_, X, y.max() + 1)
        yield Case(name, partial(ours.predict_proba, X), {"scikit-learn and NumPy": peer})


def ranker_case(name: str, X: Features, Y: Floats, C: float) -> Case:
    peer = ScipyRanker(X, Y, C)

    def ours(**tol: float) -> Floats:
        model = PlackettLuceRanker(C=C, **tol).fit(X, Y)
        return np.c_[model.coef_, model.intercept_]

    return at_equal_accuracy(
        f"{name} C={C}", ours, {"L-BFGS-B": peer.fit}, peer.objective, "ranker"
    )


def ranker_fits() -> Iterator[Case]:
    for name, X, Y in real_sets("ranking-records"):
        yield from (ranker_case(name, X, Y, C) for C in (1, 100))


def predictions(n_rows: int) -> Iterator[Case]:
    for n_features, n_classes in (10, 2), (50, 5), (20, 26):
        X, y = dense(2000, n_features, n_classes)
        ours, peer = PlackettLuceClassifier(C=1).fit(X, y), LogisticRegression().fit(X, y)
        queries = np.resize(X, (n_rows, n_features))
        yield Case(
            f"{n_features} features, {n_classes} classes",
            partial(ours.predict_proba, queries),
            {"LogisticRegression": partial(peer.predict_proba, queries)},
        )


def automatic_penalty() -> Iterator[Case]:
    """Time one training fold. The test loss is pooled over all folds, or one for large sets."""
    for name, X, y in real_sets("paper"):
        folds = list(StratifiedKFold(5, shuffle=True, random_state=1).split(X, y))
        ours, peer = PlackettLuceClassifier(), LogisticRegressionCV(scoring="neg_log_loss")
        losses = [
            sum(
                log_loss(
                    y[test], model.fit(X[rows], y[rows]).predict_proba(X[test]), labels=np.unique(y)
                )
                for rows, test in folds[: 5 if len(y) < 3000 else 1]
            )
            for model in (ours, peer)
        ]
        training = X[folds[0][0]], y[folds[0][0]]
        yield Case(
            name,
            partial(ours.fit, *training),
            {"LogisticRegressionCV": partial(peer.fit, *training)},
            f"log loss {losses[0] / losses[1]:.3f}x",
            losses[0] / losses[1],
        )


JOBS = [
    Job("fit", "`PlackettLuceClassifier.fit`, 14 sets", "5x, 2x on each", softmax_on_real_sets),
    Job("shapes", "The same, generated shapes", "2x, never slower", softmax_on_shapes, memory=True),
    Job("pairwise", "`PairwiseCouplingClassifier.fit`", "5x", partial(binary_fits, True)),
    Job("ovr", "`OneVsRestLogisticClassifier.fit`", "4x", partial(binary_fits, False)),
    Job("coupling", "Coupled `predict_proba`", "2x", coupled_predictions),
    Job("ranker", "`PlackettLuceRanker.fit`, 21 sets", "5x", ranker_fits),
    Job("one-row", "Linear `predict_proba`, one row", "2x", partial(predictions, 1)),
    Job("many-rows", "The same, a million rows", "never slower", partial(predictions, 10**6)),
    Job("auto-c", '`C="auto"`', "10x, log loss at most 1.01x", automatic_penalty),
]
