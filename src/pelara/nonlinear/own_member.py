"""A user's scikit-learn classifier as a member of the ensemble."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from pelara.arrays import Floats
from pelara.calibration.wrapped import decision_scores, takes_weights, weight_arguments
from pelara.encoding.columns import holds_numbers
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
        as_given = _reads_tables(template) or _is_finite(problem.whole.batch.table)
        seeds = template.get_params().items()
        unset = [key for key, seed in seeds if key.endswith("random_state") and seed is None]
        if unset:
            template.set_params(**dict.fromkeys(unset, int(rng.integers(2**31))))

        def fit(sample: Sample) -> Model:
            votes, weights = sample.votes[-1], sample.likelihood.weights
            # The largest vote would always give a tie to the first label.
            codes = (votes + 1e-6 * rng.random(votes.shape)).argmax(axis=1)
            weighted = np.ptp(weights) > 0 and takes_weights(template)
            options = weight_arguments(template, weights / weights.mean() if weighted else None)
            model = clone(template)
            model.fit(_features(sample.batch, as_given), self.labels[codes], **options)
            places = np.searchsorted(self.labels, model.classes_)
            skills = partial(_skills, model, as_given, places, len(self.labels))
            return SkillModel(skills, problem.kinds)

        return Trial([fit(fold.training) for fold in problem.folds], lambda _: fit(problem.whole))


def _reads_tables(estimator: Any) -> bool:
    if isinstance(estimator, Pipeline):
        return _reads_tables(estimator[0])
    if isinstance(estimator, ColumnTransformer):
        return True
    return hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.string


def _is_finite(table: Any) -> bool:
    return holds_numbers(table) and bool(np.isfinite(np.asarray(table, np.float64)).all())


def _features(batch: Batch, as_given: bool) -> Any:
    return batch.table if as_given else batch.X.astype(np.float64)


def _skills(model: Any, as_given: bool, places: np.ndarray, n_labels: int, batch: Batch) -> Floats:
    X = _features(batch, as_given)
    if hasattr(model, "predict_proba"):
        scores = np.log(np.asarray(model.predict_proba(X), np.float64).T + _SMALLEST)
    else:
        scores = decision_scores(model, X).T
    skills = np.tile(scores.min(axis=0), (n_labels, 1))  # For a label that the model never saw.
    skills[places] = scores
    return skills
