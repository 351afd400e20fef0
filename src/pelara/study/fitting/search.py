"""A budgeted search with Optuna's tree-structured Parzen estimator."""

import sys
from collections.abc import Callable
from typing import Any

import optuna

TRIALS = 30
_MOST_RANDOM_TRIALS = 10


def search(
    merit: Callable[[dict[str, Any]], float], space: dict[str, Any], seed: int, trials: int = TRIALS
) -> dict[str, Any]:
    """The best of `trials` settings. One on which the method fails costs only its trial."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    random_trials = min(_MOST_RANDOM_TRIALS, max(2, trials // 3))
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=random_trials)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    distributions = {key: _distribution(space[key]) for key in sorted(space)}

    def setting(drawn: dict[str, Any]) -> dict[str, Any]:
        return {
            key: values[drawn[key]] if isinstance(values, list) else drawn[key]
            for key, values in space.items()
        }

    merits: dict[tuple[Any, ...], float] = {}  # a setting that is drawn again needs no fit
    errors: list[Exception] = []
    for _ in range(trials):
        trial = study.ask(distributions)
        drawn = tuple(trial.params.values())
        try:
            if drawn not in merits:
                merits[drawn] = merit(setting(trial.params))
        except Exception as error:
            print(f"{setting(trial.params)} failed: {error!r}", file=sys.stderr)
            errors.append(error.with_traceback(None) if errors else error)
            study.tell(trial, -float("inf"))  # which steers the search away
        else:
            study.tell(trial, merits[drawn])
    if not merits:
        raise errors[0]
    return setting(study.best_params)


def _distribution(values: list[Any] | dict[str, Any]) -> Any:
    """Values go by their index, since Optuna takes no lists or mappings as choices."""
    if isinstance(values, list):
        return optuna.distributions.CategoricalDistribution(range(len(values)))
    if all(isinstance(values.get(key, 1), int) for key in ("low", "high", "step")):
        return optuna.distributions.IntDistribution(**values)
    return optuna.distributions.FloatDistribution(**values)
