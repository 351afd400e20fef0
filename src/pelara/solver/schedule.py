"""When to build a preconditioner, and how much of the Hessian it should hold."""

from pelara.solver.costs import Detail
from pelara.solver.objective import Objective

_FIRST_ALLOWANCE = 10.0  # In evaluations of the objective.
_REUSE = 0.5  # Iterations between two preconditioners, per evaluation that one costs.
_FAST = 8.0  # A preconditioner that closes the gap by this factor per step is kept.
_ONE_STEP_LEFT = 100.0  # In tolerances from the optimum. So near, the last Hessian serves again.
_SLOW, _NEARLY_QUADRATIC = 4.0, 5e2  # A factor per step, and a distance in tolerances.
_SAMPLE_GROWTH, _MOST_EFFORT = 3.0, 1e6
# In nanoseconds. So cheap a Hessian is renewed at every step, which ends nearer to the optimum.
_NEGLIGIBLE_COST = 2e5
# A fit that takes longer than these has been failed by its sample of the rows.
_MOST_STEPS_WITH_SUBSAMPLE = 12
_MOST_PLAIN_NEWTON_STEPS = 40


class Schedule:
    """Spends on preconditioners in proportion to what iterations have cost.

    The first one is the most detailed that costs a few evaluations. A problem that drags on earns
    a better one, so easy wide problems never pay for a Hessian and hard ones get it in the end.
    """

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self._draw_from(objective.subsample or objective)
        full_cost = objective.design.costs.preconditioners.get(Detail.FULL, float("inf"))
        self.plain_newton = full_cost < _NEGLIGIBLE_COST
        self.detail = Detail.FULL if self.plain_newton else Detail.DIAGONAL
        self.iterations, self.age, self.expired = 0, 0, True
        self.effort = 1.0  # The size of the next Hessian's sample, over the usual one.
        self.left, self.fast = float("inf"), False

    def is_due(self) -> bool:
        """Call once per iteration. If the answer is yes, build a preconditioner of `detail`."""
        if self.plain_newton and self.iterations <= _MOST_PLAIN_NEWTON_STEPS:
            due = self.expired or self.left > _ONE_STEP_LEFT
        else:
            upgraded = self._upgrade()
            due = upgraded or self.expired or (self.age >= self._lifetime() and not self.fast)
        self.iterations, self.expired = self.iterations + 1, False
        self.age = 1 if due else self.age + 1
        return due

    def _upgrade(self) -> bool:
        """Move to the most detail that the iterations so far have earned; say if that is news."""
        previous = self.detail
        if self.iterations == _MOST_STEPS_WITH_SUBSAMPLE:
            self._draw_from(self.objective)
        earned = _FIRST_ALLOWANCE + self.iterations
        self.detail = max(previous, *(kind for kind, cost in self.costs.items() if cost <= earned))
        return self.detail != previous

    def _lifetime(self) -> float:
        # What a rough or sampled Hessian misses, only a longer history of steps can supply.
        lifetime = _REUSE * self.costs[self.detail] * min(self.effort, _SAMPLE_GROWTH)
        if self.source is not self.objective:
            lifetime = max(lifetime, 4)
        if self.detail is not Detail.FULL or self.iterations > _MOST_PLAIN_NEWTON_STEPS:
            lifetime = max(lifetime, self.iterations / (3 if self.detail is Detail.DIAGONAL else 8))
        return lifetime

    def _draw_from(self, source: Objective) -> None:
        """Build the next preconditioners from `source`, the objective or its subsample."""
        self.source, unit = source, self.objective.design.costs.evaluation
        offered = source.design.costs.preconditioners
        self.costs = {detail: cost / unit for detail, cost in offered.items()}

    def expire(self) -> None:
        self.expired = True

    def note_step(self, left: float, overshot: bool) -> None:
        """Record how far the slowest problem was from the tolerance, and how its step went."""
        self.fast = self.iterations > 1 and left * _FAST < self.left and not overshot
        # So near the optimum a fresh Hessian converges fast, unless its sample lacks some rows.
        slow = self.left < _NEARLY_QUADRATIC and (overshot or left * _SLOW > self.left)
        if slow and self.age == 1 and self.detail is Detail.FULL:
            # Rare classes slow exact Hessians too, so a dear sample waits until the fit drags on.
            affordable = max(_FIRST_ALLOWANCE / self.costs[Detail.FULL], _SAMPLE_GROWTH)
            most = affordable if self.iterations < _MOST_PLAIN_NEWTON_STEPS else _MOST_EFFORT
            self.effort = min(self.effort * _SAMPLE_GROWTH, most)
        self.left = left
        self.age += 2 * overshot
