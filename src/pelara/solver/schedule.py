"""When to build a preconditioner, and how much of the Hessian it should hold."""

from pelara.solver.objective import Detail, Objective

ALLOWANCE = 10.0
RATIO = 0.6
FAST = 10.0


class Schedule:
    """Spends on preconditioners in proportion to what iterations have cost.

    The first one is the most detailed that costs a few evaluations. A problem that drags on earns
    a better one, so easy wide problems never pay for a Hessian and hard ones get it in the end.
    """

    def __init__(self, objective: Objective) -> None:
        self.costs = {
            detail: cost / objective.evaluation_cost
            for detail, cost in objective.preconditioner_costs.items()
        }
        self.small = objective.preconditioner_costs[Detail.FULL] < 2e5
        self.detail = Detail.DIAGONAL
        self.iterations, self.age = 0, 0
        self.left, self.fast = float("inf"), False

    def is_due(self) -> bool:
        """Call once per iteration. If the answer is yes, build a preconditioner of `detail`."""
        previous = self.detail
        if previous is not Detail.FULL:
            earned = ALLOWANCE + self.iterations
            self.detail = max(detail for detail, cost in self.costs.items() if cost <= earned)
            if self.small:
                self.detail = Detail.FULL
        patience = RATIO * self.costs[self.detail]
        if self.detail is not Detail.FULL:
            patience = max(patience, self.iterations / 2)
        due = self.small or self.iterations == 0 or self.detail != previous or (self.age >= patience and not self.fast)
        self.iterations += 1
        self.age = 1 if due else self.age + 1
        return due

    def note_progress(self, left: float) -> None:
        """Record how far the slowest problem is from the tolerance."""
        self.fast, self.left = self.iterations > 1 and left * FAST < self.left, left
