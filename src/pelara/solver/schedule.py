"""When to build a preconditioner, and how much of the Hessian it should hold."""

from pelara.solver.costs import Detail
from pelara.solver.objective import Objective

# Round figures, tuned on the fits that docs/performance.md times. They change the route to the
# optimum, and not the optimum.
_FIRST_BUDGET = 10.0  # The cost that a preconditioner may have, in evaluations of the objective.
_REUSE = 0.5  # Iterations between two preconditioners, per evaluation that one costs.
_LEAST_SUBSAMPLE_LIFETIME = 4  # In iterations.
# As a fit drags on, a preconditioner lasts for its iterations so far, divided by these.
_DIAGONAL_RENEWALS, _OTHER_RENEWALS = 3, 8
_OVERSHOOT_AGE = 2  # A step that overshoots ages its preconditioner by so many more iterations.
_FAST_RATE = 8.0  # A preconditioner that closes the gap by this factor per step is kept.
_LAST_STEP_GAP = 100.0  # So near the optimum, the last Hessian serves again.
_SLOW_RATE, _QUADRATIC_GAP = 4.0, 5e2  # A factor per step, and a gap.
_SAMPLE_GROWTH, _MOST_OVERSAMPLING = 3.0, 1e6
# In nanoseconds. So cheap a Hessian is renewed at every step, which ends nearer to the optimum.
_NEGLIGIBLE_COST = 2e5
# A fit that takes longer than these has been failed by its sample of the rows.
_MOST_STEPS_WITH_SUBSAMPLE = 12
_MOST_PLAIN_NEWTON_STEPS = 40


class Schedule:
    """Spends on preconditioners in proportion to what iterations have cost.

    The first one is the most detailed that costs a few evaluations. A problem that drags on gets
    a better one, so easy wide problems never pay for a Hessian and hard ones get it in the end.
    The `gap` is the largest predicted decrease of any problem, in tolerances.
    """

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self._draw_from(objective.subsample or objective)
        full_cost = objective.design.costs.preconditioners.get(Detail.FULL, float("inf"))
        self.plain_newton = full_cost < _NEGLIGIBLE_COST
        self.detail = Detail.FULL if self.plain_newton else Detail.DIAGONAL
        self.iterations, self.age, self.expired = 0, 0, True
        self.oversampling = 1.0  # The size of the next Hessian's sample, over the usual one.
        self.gap, self.fast = float("inf"), False

    def is_due(self) -> bool:
        """Call once per iteration. If the answer is yes, build a preconditioner of `detail`."""
        if self.plain_newton and self.iterations <= _MOST_PLAIN_NEWTON_STEPS:
            due = self.expired or self.gap > _LAST_STEP_GAP
        else:
            upgraded = self._upgrade()
            due = upgraded or self.expired or (self.age >= self._lifetime() and not self.fast)
        self.iterations, self.expired = self.iterations + 1, False
        self.age = 1 if due else self.age + 1
        return due

    def _upgrade(self) -> bool:
        """Move to the most detail that the iterations so far justify; say if that is news."""
        previous = self.detail
        if self.iterations == _MOST_STEPS_WITH_SUBSAMPLE:
            self._draw_from(self.objective)
        budget = _FIRST_BUDGET + self.iterations
        self.detail = max(previous, *(kind for kind, cost in self.costs.items() if cost <= budget))
        return self.detail != previous

    def _lifetime(self) -> float:
        # What a rough or sampled Hessian misses, only a longer history of steps can supply.
        lifetime = _REUSE * self.costs[self.detail] * min(self.oversampling, _SAMPLE_GROWTH)
        if self.source is not self.objective:
            lifetime = max(lifetime, _LEAST_SUBSAMPLE_LIFETIME)
        if self.detail is not Detail.FULL or self.iterations > _MOST_PLAIN_NEWTON_STEPS:
            renewals = _DIAGONAL_RENEWALS if self.detail is Detail.DIAGONAL else _OTHER_RENEWALS
            lifetime = max(lifetime, self.iterations / renewals)
        return lifetime

    def _draw_from(self, source: Objective) -> None:
        """Build the next preconditioners from `source`, the objective or its subsample."""
        self.source, unit = source, self.objective.design.costs.evaluation
        offered = source.design.costs.preconditioners
        self.costs = {detail: cost / unit for detail, cost in offered.items()}

    def expire(self) -> None:
        self.expired = True

    def note_step(self, gap: float, overshot: bool) -> None:
        """Record the gap before a step, and whether the step had to be shortened."""
        self.fast = self.iterations > 1 and gap * _FAST_RATE < self.gap and not overshot
        # So near the optimum a fresh Hessian converges fast, unless its sample lacks some rows.
        slow = self.gap < _QUADRATIC_GAP and (overshot or gap * _SLOW_RATE > self.gap)
        if slow and self.age == 1 and self.detail is Detail.FULL:
            # Rare classes slow exact Hessians too, so a large sample waits until the fit drags on.
            affordable = max(_FIRST_BUDGET / self.costs[Detail.FULL], _SAMPLE_GROWTH)
            most = affordable if self.iterations < _MOST_PLAIN_NEWTON_STEPS else _MOST_OVERSAMPLING
            self.oversampling = min(self.oversampling * _SAMPLE_GROWTH, most)
        self.gap = gap
        self.age += _OVERSHOOT_AGE * overshot
