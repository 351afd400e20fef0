"""Equal accuracy: each peer's solver gets the loosest tolerance that comes as near the optimum."""

import json
import signal
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import sklearn
from threadpoolctl import threadpool_limits

from benchmarks.harness import CLEARLY_SLOWER, Case
from benchmarks.inputs import ROOT

Fit = Callable[..., Any]  # From `tol` to a fitted model.

_ACCURACY = 1e-6  # Relative distance from the optimal objective.
_GRACE = 0.05  # In seconds, so that no quick fit is given up for a hiccup.
_LEAST_PATIENCE = 1.0  # In seconds.
_DECADES = [10.0**-power for power in range(3, 13)]
# Finding the peers' tolerances takes longer than timing them. Delete this file to search again.
_SEARCHES = ROOT / "results" / f"peer-tolerances-scikit-learn-{sklearn.__version__}.json"


def at_equal_accuracy(
    kind: str,
    name: str,
    ours: Fit,
    fits: Mapping[str, Fit],
    objective: Callable[[Any], float],
    patience: float = np.inf,
) -> Case:
    """`ours` runs at its default tolerance, and must be accurate enough there.

    If no peer is accurate within `patience` times our time, the peer is a fit that is stopped
    then. That counts in its favour: the ratio is a lower bound.
    """
    optimum = objective(ours(tol=1e-11))

    def gap(model: Any) -> float:
        return objective(model) / optimum - 1

    our_gap, our_seconds = _attempt(lambda tol: ours(), 0, gap, np.inf)
    if our_gap > _ACCURACY:
        raise AssertionError(f"pelara ends {our_gap:.1e} above the optimum on {name}.")
    known = json.loads(_SEARCHES.read_text()) if _SEARCHES.exists() else {}
    if (key := f"{kind} {name}: {', '.join(fits)}") not in known:
        most_seconds = max(patience * our_seconds, _LEAST_PATIENCE)
        with threadpool_limits(1):  # Idle threads would spin, and count as CPU time.
            known[key] = loosest_accurate(fits, gap, most_seconds) or most_seconds
        _SEARCHES.parent.mkdir(exist_ok=True)
        _SEARCHES.write_text(json.dumps(known, indent=1))
    if isinstance(found := known[key], float):
        stopped = partial(_attempt, next(iter(fits.values())), _DECADES[-1], gap, found)
        return Case(name, ours, {"none in time": stopped}, f"gap {our_gap:.0e}; a lower bound")
    peers = {
        f"{solver} tol={tol:.0e}": partial(fits[solver], tol=tol) for solver, tol in found.items()
    }
    return Case(name, ours, peers, f"gap {our_gap:.0e}")


def loosest_accurate(
    fits: Mapping[str, Fit], gap: Callable[[Any], float], most_seconds: float = np.inf
) -> dict[str, float]:
    """Return each solver's tolerance, without the solvers that are clearly slower than another.

    A fit is given up once it is clearly slower than an accurate one, so list the likely winner
    first. If none is accurate although there was time, as in float32, return the closest one.
    """
    tolerances, seconds = {}, {}
    closest, least, limit, late = {}, np.inf, most_seconds, False
    for solver, fit in fits.items():
        for tol in _DECADES:
            distance, spent = _attempt(fit, tol, gap, CLEARLY_SLOWER * limit + _GRACE)
            if distance <= _ACCURACY:
                tolerances[solver], seconds[solver] = _loosen(fit, tol, spent, gap)
                limit = CLEARLY_SLOWER * min(seconds.values())
                break
            if distance < 0.9 * least:
                closest, least = {solver: tol}, distance
            if spent > limit:
                late = True
                break
    quick = {name: tol for name, tol in tolerances.items() if seconds[name] <= limit}
    return quick if quick or late else closest


def _loosen(fit: Fit, tol: float, spent: float, gap: Callable[[Any], float]) -> tuple[float, float]:
    """Triple an accurate tolerance for as long as it stays accurate."""
    while tol < 1:
        distance, looser_spent = _attempt(fit, 3 * tol, gap, np.inf)
        if distance > _ACCURACY:
            break
        tol, spent = 3 * tol, min(spent, looser_spent)
    return tol, spent


def _attempt(
    fit: Fit, tol: float, gap: Callable[[Any], float], most_seconds: float
) -> tuple[float, float]:
    """Return the distance from the optimum and the CPU seconds, or infinities if time runs out."""
    signal.signal(signal.SIGPROF, _give_up)
    start = time.process_time()
    try:
        signal.setitimer(signal.ITIMER_PROF, most_seconds if most_seconds < np.inf else 0)
        model = fit(tol=tol)
        spent = time.process_time() - start
    except TimeoutError:
        return np.inf, np.inf
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return gap(model), spent


def _give_up(*_: Any) -> None:
    raise TimeoutError
