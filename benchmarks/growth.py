"""How the time and memory of every estimator's fit grow with ten times the rows."""

from collections.abc import Iterator
from functools import partial

import pelara
from benchmarks.harness import Case, Job
from benchmarks.inputs import dense, ranked

_N_ROWS = 200_000
_N_ROWS_IF_SELF_TUNING = 10_000


def fits() -> Iterator[Case]:
    for name in sorted(set(pelara.__all__) - {"ItemRanker", "TableEncoder"}):  # They take tables.
        model = getattr(pelara, name)()
        is_self_tuning = hasattr(model, "n_jobs")
        n_rows = _N_ROWS_IF_SELF_TUNING if is_self_tuning else _N_ROWS
        X, y = (ranked if name.endswith("Ranker") else dense)(n_rows, 20, 5)
        tenth = partial(model.fit, X[: n_rows // 10], y[: n_rows // 10])
        tenth()  # Loads the compiled kernels.
        peers = {f"{n_rows // 10:,} rows": tenth}
        yield Case(f"`{name}`", partial(model.fit, X, y), peers, trace_memory=True)


JOBS = [
    Job(
        "growth",
        "`fit` on ten times the rows",
        "The same on a tenth",
        fits,
        "At most 12 times",
        itemised=True,
        as_cost=True,
        one_thread=True,
    )
]
