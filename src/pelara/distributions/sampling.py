"""What the `sample` functions share."""

from numbers import Integral

from pelara.errors import InputError


def how_many(size: int | None, n_distributions: int) -> int:
    """Return how many rankings to draw: one from each distribution, or `size` from a single one."""
    if size is None:
        return n_distributions
    if not (isinstance(size, Integral) and size >= 0):
        raise InputError(f"size must be a whole number of rankings, not {size!r}.")
    if n_distributions not in (1, size):
        raise InputError(
            f"size is {size}, but the parameters have {n_distributions} rows. "
            "Leave size out to draw one ranking for each row."
        )
    return size
