"""A user's scikit-learn classifier as a member of the ensemble."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags

from pelara.arrays import Floats
from pelara.calibration.wrapped import decision_scores, takes_weights, weight_arguments
from pelara.encoding.columns import Columns, holds_numbers
from pelara.encoding.encoder import TableEncoder
from pelara.errors import InputError
from pelara.nonlinear.member import Batch, Model, Problem, Sample, SkillModel, Trial

_SMALLEST = 1e-3  # Forests and neighbours return probabilities of 0, which no blend could undo.


class OwnMember:
    """Learns each row's class, or the likeliest top label, among `labels`."""

    averages_votes = True

    def __init__(self, name: str, classifier: Any, labels: np.ndarray) -> None:
        self.names: tuple[str, ...] = (name,)
        self.classifier, self.labels = classifier, labels

    def try_out(self, problem: Problem, rng: np.random.Generator) -> Trial:
        template = clone(self.classifier)
        features = _features_for(template, problem.whole.batch.table)
        seeds = template.get_params().items()
        unset = [key for key, seed in seeds if key.endswith("random_state") and seed is None]
        if unset:
            template.set_params(**dict.fromkeys(unset, int(rng.integers(2**31))))

        def fit(sample: Sample) -> Model:
            votes, weights = sample.votes[-1], sample.likelihood.weights
            # The largest vote would always give a tie to the first label.
            codes = (votes + 1e-6 * rng.random(votes.shape)).argmax(axis=1)
            if np.ptp(codes) == 0:  # Most classifiers refuse a single class.
                return SkillModel(partial(_equal_skills, len(self.labels)), problem.kinds)
            weighted = np.ptp(weights) > 0 and takes_weights(template)
            options = weight_arguments(template, weights / weights.mean() if weighted else None)
            model = clone(template)
            try:
                model.fit(features(sample.batch), self.labels[codes], **options)
                skills = partial(_skills, model, features, self.labels)
                skills(sample.batch.take(slice(2)))  # Some fail only when they are asked.
            except Exception as error:
                form = "encoded features" if features is _encoded else "X as it was given"
                raise InputError(
                    f"The member {self.names[0]!r} failed on {len(codes)} rows of {form}: {error}"
                ) from error
            return SkillModel(skills, problem.kinds)

        return Trial([fit(fold.training) for fold in problem.folds], lambda _: fit(problem.whole))


def _features_for(classifier: Any, table: Any) -> Callable[[Batch], Any]:
    if any(map(_reads_tables, [classifier, *classifier.get_params().values()])):
        return _as_given
    if _is_finite(table):
        return partial(_without_gaps, Columns(table), np.asarray(table, np.float64).mean(axis=0))
    return _encoded


def _reads_tables(part: Any) -> bool:
    if isinstance(part, ColumnTransformer | TableEncoder | FrozenEstimator):
        return True
    tags = get_tags(part).input_tags if isinstance(part, BaseEstimator) else None
    return tags is not None and (tags.string or tags.categorical)


def _is_finite(table: Any) -> bool:
    return holds_numbers(table) and bool(np.isfinite(np.asarray(table, np.float64)).all())


def _as_given(batch: Batch) -> Any:
    return batch.table


def _encoded(batch: Batch) -> Floats:
    return batch.X.astype(np.float64)


def _without_gaps(columns: Columns, means: Floats, batch: Batch) -> Any:
    """New rows may have gaps where the training rows had none."""
    if _is_finite(batch.table):
        return batch.table
    numbers = columns.read(batch.table).numbers
    numbers = np.where(np.isnan(numbers), means, numbers)
    return pd.DataFrame(numbers, columns=columns.names) if columns.names else numbers


def _equal_skills(n_labels: int, batch: Batch) -> Floats:
    return np.zeros((n_labels, len(batch.X)))


def _skills(
    model: Any, features: Callable[[Batch], Any], labels: np.ndarray, batch: Batch
) -> Floats:
    X = features(batch)
    if hasattr(model, "predict_proba"):
        scores = np.log(np.asarray(model.predict_proba(X), np.float64).T + _SMALLEST)
    else:
        scores = decision_scores(model, X).T
    skills = np.tile(scores.min(axis=0), (len(labels), 1))  # For a label that it never saw.
    skills[np.searchsorted(labels, model.classes_)] = scores
    return skills
