"""LightGBM's boosted trees on the likelihood of the observations: one tree per label and round."""

import re
from math import ceil
from typing import Any

import lightgbm
import numpy as np

from pelara.arrays import Floats, Ints
from pelara.compiled import kernel
from pelara.likelihoods.base import Likelihood
from pelara.nonlinear.descent import Trees
from pelara.nonlinear.member import Batch, Problem, Sample, SkillModel, Trial, both_skills

_SETTINGS = {
    "learning_rate": 0.12,
    "num_leaves": 20,
    "min_data_in_leaf": 8,
    "lambda_l2": 5.0,
    "min_gain_to_split": 0.2,
    "path_smooth": 15.0,
    "feature_fraction_bynode": 0.4,
    "max_bin": 255,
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
    names: tuple[str, ...] = ("boosting",)
    averages_votes = False

    def try_out(self, problem: Problem, rng: np.random.Generator) -> Trial:
        """All folds stop at one round: a choice per fold would flatter their scores."""
        folds, whole = problem.folds, problem.whole
        settings = _SETTINGS | _PLUMBING | {"seed": int(rng.integers(2**31))}
        runs = [_Run(fold.training, settings, fold.held_out.X) for fold in folds]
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
            run = _Run(whole, settings)
            for _ in range(round(n_rounds * len(whole.rows) / len(folds[0].training.rows))):
                run.advance()
            return SkillModel(run.trees(), problem.kinds)

        return Trial([SkillModel(run.trees(n_rounds), problem.kinds) for run in runs], finish)


class _Run:
    """One booster, which starts from the scores that ignore the features."""

    def __init__(
        self, sample: Sample, settings: dict[str, Any], held_out: Floats | None = None
    ) -> None:
        self.likelihood: Likelihood = sample.likelihood
        base = np.maximum(self.likelihood.base_scores(), -np.log(2 * len(sample.rows)))
        self.base = (np.diff(base) if len(base) == 2 else base)[:, None]
        self.n_scores = len(self.base)
        settings = settings | {"num_class": self.n_scores}
        data = lightgbm.Dataset(sample.batch.X, params=settings)
        self.booster = lightgbm.Booster(settings, data)
        self.can_split = any(data.feature_num_bin(j) > 1 for j in range(data.num_feature()))
        if held_out is not None:
            self.booster.add_valid(data.create_valid(held_out, params=settings), "held out")

    def advance(self) -> None:
        if self.can_split:  # LightGBM refuses a table whose columns are all constant.
            self.booster.update(fobj=self._derivatives)

    def held_out_scores(self) -> Floats:
        seen = []

        def keep(raw: Floats, _: object) -> list[Any]:
            seen.append(self._scores(raw))
            return []  # LightGBM shows the scores only to a function that is to return metrics.

        self.booster.eval_valid(keep)
        return seen[0]

    def trees(self, n_rounds: int | None = None) -> "BoostedTrees":
        return BoostedTrees(self.booster.model_to_string(n_rounds), self.base)

    def _scores(self, raw: Floats) -> Floats:
        return raw.T + self.base

    def _derivatives(self, raw: Floats, _: object) -> tuple[Floats, Floats]:
        skills = both_skills(self._scores(raw))
        gradient, curvature = (
            self.likelihood.evaluate(skills)[1],
            self.likelihood.label_curvature(skills),
        )
        return (gradient[1], curvature[1]) if self.n_scores == 1 else (gradient.T, curvature.T)


class BoostedTrees:
    """The trees of a model in LightGBM's text format, which map a batch to scores, (scores, n)."""

    def __init__(self, text: str, base: Floats) -> None:
        def field(name: str) -> list[Floats]:
            return [np.array(line.split(), float) for line in re.findall(f"\n{name}=(.*)", text)]

        names = "split_feature", "threshold", "left_child", "right_child", "leaf_value"
        # The base scores are the first round, of trees that are one leaf.
        trees: list[Any] = [(np.zeros(1), np.zeros(1), np.zeros((1, 2)))] * len(base)
        values = list(base)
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
        self.trees, self.values, self.n_scores = Trees.of(trees), np.concatenate(values), len(base)

    def __call__(self, batch: Batch) -> Floats:
        return _sum_leaves(self.trees.leaves(batch.X), self.values, self.n_scores)


@kernel(nogil=True)
def _sum_leaves(leaves: Ints, values: Floats, n_scores: int) -> Floats:
    scores = np.zeros((n_scores, leaves.shape[1]))
    for tree in range(len(leaves)):
        own = scores[tree % n_scores]
        for row in range(len(own)):
            own[row] += values[leaves[tree, row]]
    return scores
