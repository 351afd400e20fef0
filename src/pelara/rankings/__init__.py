"""Rankings as positions, and converters to and from their other forms.

A ranking target is an (n, K) array or DataFrame: `Y[i, j]` is the position of label j in row i.
Smaller is better, equal values are tied, and NaN is unobserved.
"""

from pelara.rankings.comparisons import from_comparisons, pairwise_preferences, to_comparisons
from pelara.rankings.lists import (
    from_classes,
    from_orderings,
    from_top_k,
    to_classes,
    to_orderings,
    to_top_k,
)
from pelara.rankings.long_tables import from_matches, from_rankings, from_wide
from pelara.rankings.positions import check_rankings, dense_positions, from_scores, to_scores
from pelara.rankings.strings import from_strings, to_strings

__all__ = [
    "check_rankings",
    "dense_positions",
    "from_classes",
    "from_comparisons",
    "from_matches",
    "from_orderings",
    "from_rankings",
    "from_scores",
    "from_strings",
    "from_top_k",
    "from_wide",
    "pairwise_preferences",
    "to_classes",
    "to_comparisons",
    "to_orderings",
    "to_scores",
    "to_strings",
    "to_top_k",
]
