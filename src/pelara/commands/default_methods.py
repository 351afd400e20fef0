"""The methods that `pelara compare` runs if none are named."""

from collections.abc import Mapping, Sequence
from typing import Any

DEFAULT_METHODS = {
    "classification": ["auto", "pelara", "pc", "pc-ht", "ovr"],
    "ranking": ["auto-rank", "lin-pl", "lr-gmm", "rpc", "ib-pl", "ib-m"],
    "items": ["item-pl", "item-boosting"],
}
_MOST_PAIRED_LABELS = 100


def default_methods(
    task: str, summaries: Sequence[Mapping[str, Any]], is_large: bool
) -> tuple[list[str], list[str]]:
    """The methods that suit these data sets, and a line for each reason to leave some out."""
    n_labels = max(len(summary["labels"]) for summary in summaries)
    rules = [
        (
            n_labels == 2,
            ("pc", "pc-ht", "ovr", "rpc"),
            "on two labels, all linear methods are the same logistic regression",
        ),
        (
            n_labels > _MOST_PAIRED_LABELS,
            ("pc", "pc-ht", "rpc"),
            f"{n_labels:,} labels are too many for a model of each pair",
        ),
        (any(each["sparse"] for each in summaries), ("auto",), "it takes only dense features"),
        (is_large, ("ib-pl", "ib-m"), "their time grows with the square of the rows"),
    ]
    methods, lines = DEFAULT_METHODS[task], []
    for applies, unsuited, reason in rules:
        if applies and (left_out := [method for method in methods if method in unsuited]):
            methods = [method for method in methods if method not in left_out]
            lines.append(f"Leaving out {', '.join(left_out)}: {reason}.")
    return methods, lines
