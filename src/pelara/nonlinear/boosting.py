"""LightGBM's boosted trees on the likelihood of the observations: one tree per label and round."""

import re
from collections.abc import Callable
from functools import partial
from math import ceil
from typing import Any

import lightgbm
import numpy as np

from pelara.arrays import Floats
from pelara.likelihoods.base import Likelihood
from pelara.nonlinear.descent import Trees
from pelara.nonlinear.linear import additive_skills
from pelara.nonlinear.member import Batch, Problem, Sample, SkillModel, Skills, Trial, both_skills

_FREE_TREES = {
    "learning_rate": 0.1,
    "num_leaves": 31,
    "min_data_in_leaf": 10,
    "lambda_l2": 0.3,
    "feature_fraction": 0.8,
    "max_bin": 511,
}
_SHRUNK_TREES = {
    "learning_rate": 0.12,
    "num_leaves": 20,
    "min_data_in_leaf": 8,
    "lambda_l2": 5.0,
    "min_gain_to_split": 0.2,
    "path_smooth": 15.0,
    "feature_fraction_bynode": 0.4,
}
_PLUMBING = {
    "objective": "none",
    "num_threads": 1,
    "force_col_wise": True,
    "deterministic": True,
    "use_missing": False,
    "feature_pre_filter": False,
    "verbosity": -1,
}
_MOST_TREES, _PATIENCE = 1200, 15
_LEAST_GAIN = 0.5  # In held-out log-likelihood.


class BoostingMember:
    """Trees that correct a first model, which `starts` fits to each of the problem's samples."""

    averages_votes = False

    def __init__(
        self, name: str, starts: Callable[[Problem], list[Skills]], settings: dict[str, Any]
    ) -> None:
        self.names: tuple[str, ...] = (name,)
        self.starts, self.settings = starts, settings

    def try_out(self, problem: Problem, rng: np.random.Generator) -> Trial:
        """All folds stop at one round: a choice per fold would flatter their scores."""
        folds, whole, starts = problem.folds, problem.whole, self.starts(problem)
        # Free trees would fill in what the observations leave open with their own noise.
        settings = _SHRUNK_TREES if problem.is_open else self.settings
        settings = settings | _PLUMBING | {"seed": int(rng.integers(2**31))}
        runs = [
            _Run(own.training, starts[k], settings, own.held_out) for k, own in enumerate(folds)
        ]
        judge = whole.likelihood.take(problem.held_out_rows)
        n_rounds, least = 1, np.inf
        for done in range(1, ceil(_MOST_TREES / runs[0].n_scores) + 1):
            for run in runs:
                run.advance()
            scores = np.hstack([run.held_out_scores() for run in runs])
            loss = judge.evaluate(both_skills(scores))[0].sum()
            if loss < least - _LEAST_GAIN:
                n_rounds, least = done, loss
            elif done - n_rounds >= _PATIENCE:
                break

        def finish(share: float) -> SkillModel:
            run = _Run(whole, starts[-1], settings)
            for _ in range(round(n_rounds * len(whole.rows) / len(folds[0].training.rows))):
                run.advance()
            return SkillModel(run.skills(), problem.kinds)

        return Trial([SkillModel(run.skills(n_rounds), problem.kinds) for run in runs], finish)


def _prior_skills(problem: Problem) -> list[Skills]:
    """The scores that ignore the features."""
    return [
        partial(_constant, np.maximum(own.likelihood.base_scores(), -np.log(2 * len(own.rows))))
        for own in problem.samples
    ]


def _constant(scores: Floats, batch: Batch) -> Floats:
    return scores[:, None].repeat(len(batch.X), axis=1)


# The first finds sharp detail. The second leaves smooth trends to curves, and adds interactions.
BOOSTERS = (
    BoostingMember("boosting", _prior_skills, _FREE_TREES),
    BoostingMember("boosted-additive", additive_skills, _SHRUNK_TREES),
)


class _Run:
    """One booster. Two labels share one score, the second's lead."""

    def __init__(
        self, sample: Sample, start: Skills, settings: dict[str, Any], held_out: Batch | None = None
    ) -> None:
        def dataset(batch: Batch, reference: Any = None) -> lightgbm.Dataset:
            scores = np.hstack([both_skills(start(block)) for block in batch.blocks()])
            first = scores[1] - scores[0] if self.n_scores == 1 else scores.T
            return lightgbm.Dataset(batch.X, None, reference, init_score=first, params=settings)

        self.likelihood: Likelihood = sample.likelihood
        self.start, n_labels = start, sample.likelihood.n_labels
        self.n_scores = 1 if n_labels == 2 else n_labels
        settings = settings | {"num_class": self.n_scores}
        self.booster = lightgbm.Booster(settings, data := dataset(sample.batch))
        self.can_split = any(data.feature_num_bin(j) > 1 for j in range(data.num_feature()))
        if held_out is not None:
            self.booster.add_valid(dataset(held_out, data), "held out")

    def advance(self) -> None:
        if self.can_split:  # LightGBM refuses a table whose columns are all constant.
            self.booster.update(fobj=self._derivatives)

    def held_out_scores(self) -> Floats:
        seen = []

        def keep(raw: Floats, _: object) -> list[Any]:
            seen.append(np.atleast_2d(raw.T))
            return []  # LightGBM shows the scores only to a function that is to return metrics.

        self.booster.eval_valid(keep)
        return seen[0]

    def skills(self, n_rounds: int | None = None) -> Skills:
        trees = BoostedTrees(self.booster.model_to_string(n_rounds), self.n_scores)
        return partial(_corrected, self.start, trees)

    def _derivatives(self, raw: Floats, _: object) -> tuple[Floats, Floats]:
        skills = both_skills(np.ascontiguousarray(np.atleast_2d(raw.T)))
        gradient = self.likelihood.evaluate(skills)[1]
        curvature = self.likelihood.label_curvature(skills)
        return (gradient[1], curvature[1]) if self.n_scores == 1 else (gradient.T, curvature.T)


def _corrected(start: Skills, trees: Skills, batch: Batch) -> Floats:
    return both_skills(start(batch)) + both_skills(trees(batch))


class BoostedTrees:
    """The trees of a model in LightGBM's text format, which map a batch to scores, (scores, n)."""

    def __init__(self, text: str, n_scores: int) -> None:
        def field(name: str) -> list[Floats]:
            return [np.array(line.split(), float) for line in re.findall(f"\n{name}=(.*)", text)]

        names = "split_feature", "threshold", "left_child", "right_child", "leaf_value"
        # A first round of single leaves serves a model that has no trees.
        trees: list[Any] = [(np.zeros(1), np.zeros(1), np.zeros((1, 2)))] * n_scores
        values = [np.zeros(n_scores)]
        for features, cuts, lefts, rights, leaves in zip(*map(field, names), strict=True):
            # LightGBM numbers the leaves -1, -2, ...; here they follow the splits.
            children = np.column_stack([lefts, rights])
            children = np.where(children < 0, len(cuts) - 1 - children, children)
            loops, blank = np.arange(len(cuts), len(cuts) + len(leaves)), np.zeros(len(leaves))
            children = np.concatenate([children, np.column_stack([loops, loops])])
            trees.append(
                (np.concatenate([features, blank]), np.concatenate([cuts, blank]), children)
            )
            values += [np.zeros(len(cuts)), leaves]
        self.trees, self.values, self.n_scores = Trees.of(trees), np.concatenate(values), n_scores

    def __call__(self, batch: Batch) -> Floats:
        reached = self.values.take(self.trees.leaves(batch.X))
        return reached.reshape(-1, self.n_scores, len(batch.X)).sum(axis=0)
