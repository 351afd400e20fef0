"""Equal accuracy: each peer's solver gets the loosest tolerance that comes as near the optimum."""

import json
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import sklearn

from benchmarks.harness import CLEARLY_SLOWER, Case
from benchmarks.inputs import ROOT

Fit = Callable[..., Any]  # From `tol` to a fitted model.

_ACCURACY = 1e-6  # Relative distance from the optimal objective.
_DECADES = [10.0**-power for power in range(3, 13)]
# Finding the peers' tolerances takes longer than timing them. Delete this file to search again.
_SEARCHES = ROOT / "results" / f"peer-tolerances-scikit-learn-{sklearn.__version__}.json"


def at_equal_accuracy(
    kind: str, name: str, ours: Fit, fits: Mapping[str, Fit], objective: Callable[[Any], float]
) -> Case:
    """`ours` runs at its default tolerance, and must be accurate enough there."""
    optimum = objective(ours(tol=1e-11))

    def gap(model: Any) -> float:
        return objective(model) / optimum - 1

    if (our_gap := gap(ours())) > _ACCURACY:
        raise AssertionError(f"pelara ends {our_gap:.1e} above the optimum on {name}.")
    known = json.loads(_SEARCHES.read_text()) if _SEARCHES.exists() else {}
    if (key := f"{kind} {name}") not in known:
        known[key] = loosest_accurate(fits, gap)
        _SEARCHES.parent.mkdir(exist_ok=True)
        _SEARCHES.write_text(json.dumps(known, indent=1))
    peers = {
        f"{solver} tol={tol:.0e}": partial(fits[solver], tol=tol)
        for solver, tol in known[key].items()
    }
    return Case(name, ours, peers, f"gap {our_gap:.0e}")


def loosest_accurate(fits: Mapping[str, Fit], gap: Callable[[Any], float]) -> dict[str, float]:
    """Return each solver's tolerance, without the solvers that are clearly slower than another.

    If none is accurate enough, as may happen in float32, return the closest one.
    """
    tolerances, seconds = {}, {}
    closest, least = {}, np.inf
    for solver, fit in fits.items():
        for tol in _DECADES:
            distance, spent = _attempt(fit, tol, gap)
            if distance <= _ACCURACY:
                tolerances[solver], seconds[solver] = _loosen(fit, tol, spent, gap)
                break
            if distance < 0.9 * least:
                closest, least = {solver: tol}, distance
            if spent > CLEARLY_SLOWER * min(seconds.values(), default=np.inf):
                break
    limit = CLEARLY_SLOWER * min(seconds.values(), default=0)
    return {name: tol for name, tol in tolerances.items() if seconds[name] <= limit} or closest


def _loosen(fit: Fit, tol: float, spent: float, gap: Callable[[Any], float]) -> tuple[float, float]:
    """Triple an accurate tolerance for as long as it stays accurate."""
    while tol < 1:
        distance, looser_spent = _attempt(fit, 3 * tol, gap)
        if distance > _ACCURACY:
            break
        tol, spent = 3 * tol, looser_spent
    return tol, spent


def _attempt(fit: Fit, tol: float, gap: Callable[[Any], float]) -> tuple[float, float]:
    start = time.process_time()
    model = fit(tol=tol)
    spent = time.process_time() - start
    return gap(model), spent
