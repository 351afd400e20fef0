"""Agreement between true and predicted rankings, both given as positions."""

from typing import Any

import numpy as np

from pelara.arrays import Floats
from pelara.compiled import kernel
from pelara.errors import InputError
from pelara.metrics.averaging import average
from pelara.rankings.labels import column_names, in_label_order
from pelara.rankings.positions import check_rankings


def kendall_tau(
    Y_true: Any, Y_pred: Any, *, sample_weight: Any = None, per_row: bool = False
) -> Any:
    """Concordant minus discordant pairs of labels, as a share of those in true order.

    On complete rankings this is 1 - 4 D / (K (K - 1)). A pair that the truth ties is not judged,
    and one that only the prediction ties counts as 0.

    Args:
        Y_true, Y_pred: (n, K) positions. Only the labels that the truth observes are judged.
        sample_weight: (n,), for the mean over the rows, which skips those with nothing to judge.
        per_row: Return the (n,) values instead, with NaN for such a row.

    >>> kendall_tau([[1, 2, 3], [1, 2, 2]], [[3, 2, 1], [1, 2, 3]], per_row=True)
    array([-1.,  1.])
    """
    ordered, agreement = _count_pairs(*_check(Y_true, Y_pred), False)
    return average(agreement / ordered, sample_weight, per_row)


def kendall_distance(
    Y_true: Any,
    Y_pred: Any,
    *,
    normalize: bool = False,
    sample_weight: Any = None,
    per_row: bool = False,
) -> Any:
    """Number D of discordant pairs of the (n, K) positions `Y_true` and `Y_pred`.

    A pair that only the prediction ties counts as half. `normalize` gives D as a share of the pairs
    in true order. `sample_weight` and `per_row` are as for `kendall_tau`.

    >>> kendall_distance([[1, 2, 3]], [[2, 1, 3]])
    1.0
    """
    ordered, agreement = _count_pairs(*_check(Y_true, Y_pred), False)
    distance = (ordered - agreement) / 2
    return average(distance / ordered if normalize else distance, sample_weight, per_row)


def tau_x(Y_true: Any, Y_pred: Any, *, sample_weight: Any = None, per_row: bool = False) -> Any:
    """Emond and Mason's tau of the (n, K) positions `Y_true` and `Y_pred`.

    It rewards predicting a tie. `sample_weight` and `per_row` are as for `kendall_tau`.

    >>> tau_x([[1, 1, 2]], [[1, 1, 2]])
    1.0
    """
    observed, agreement = _count_pairs(*_check(Y_true, Y_pred), True)
    return average(agreement / observed, sample_weight, per_row)


def spearman_rho(
    Y_true: Any, Y_pred: Any, *, sample_weight: Any = None, per_row: bool = False
) -> Any:
    """Correlation of the ranks of the (n, K) positions `Y_true` and `Y_pred`.

    Tied labels share their mean rank. `sample_weight` and `per_row` are as for `kendall_tau`.

    >>> spearman_rho([[1, 2, 3]], [[2, 1, 3]])
    0.5
    """
    return average(_compare_ranks(*_check(Y_true, Y_pred))[0], sample_weight, per_row)


def footrule(Y_true: Any, Y_pred: Any, *, sample_weight: Any = None, per_row: bool = False) -> Any:
    """Summed absolute difference of the ranks of the (n, K) positions `Y_true` and `Y_pred`.

    Tied labels share their mean rank. `sample_weight` and `per_row` are as for `kendall_tau`.

    >>> footrule([[1, 2, 3]], [[2, 1, 3]])
    2.0
    """
    return average(_compare_ranks(*_check(Y_true, Y_pred))[1], sample_weight, per_row)


def _check(Y_true: Any, Y_pred: Any) -> tuple[Floats, Floats]:
    truth = check_rankings(Y_true)
    predicted = check_rankings(in_label_order(Y_pred, column_names(Y_true)))
    if truth.shape != predicted.shape:
        raise InputError(f"Y_true has shape {truth.shape}, and Y_pred {predicted.shape}.")
    unranked = np.isnan(predicted)
    if unranked.any() and (unranked := unranked & ~np.isnan(truth)).any():
        row, column = np.argwhere(unranked)[0]
        raise InputError(f"Y_pred does not rank column {column} in row {row}, but Y_true does.")
    return truth, predicted


@kernel
def _count_pairs(truth: Floats, predicted: Floats, judge_ties: bool) -> tuple[Floats, Floats]:
    """Per row: the number of judged pairs (NaN for none), and agreements minus disagreements.

    `kendall_tau` gains 1.1x on NumPy by it at 4 labels, 1.5x at 10 and 2.8x at 26.
    """
    n_rows, n_labels = truth.shape
    judged, agreement = np.empty(n_rows), np.empty(n_rows)
    for row in range(n_rows):
        pairs = net = 0
        for i in range(1, n_labels):
            true_i, predicted_i = truth[row, i], predicted[row, i]
            for j in range(i):
                true_j, predicted_j = truth[row, j], predicted[row, j]
                true_sign = int(true_i < true_j) - int(true_i > true_j)
                net += true_sign * (int(predicted_i < predicted_j) - int(predicted_i > predicted_j))
                pairs += true_sign * true_sign
                if judge_ties:
                    pairs += true_i == true_j
                    net += (true_i == true_j) & (predicted_i == predicted_j)
        judged[row] = pairs if pairs else np.nan
        agreement[row] = net
    return judged, agreement


@kernel
def _compare_ranks(truth: Floats, predicted: Floats) -> tuple[Floats, Floats]:
    """Per row: Spearman's rho and the footrule. `spearman_rho` gains 1.1x to 4.5x on NumPy."""
    n_rows, n_labels = truth.shape
    rho, distance = np.empty(n_rows), np.empty(n_rows)
    seen = np.empty(n_labels)
    for row in range(n_rows):
        for j in range(n_labels):
            seen[j] = np.nan if np.isnan(truth[row, j]) else predicted[row, j]
        product = true_square = predicted_square = gap = 0
        for i in range(n_labels):
            # Labels ahead minus labels behind is twice the mean rank, centred.
            a = b = 0
            for j in range(n_labels):
                a += int(truth[row, j] < truth[row, i]) - int(truth[row, j] > truth[row, i])
                b += int(seen[j] < seen[i]) - int(seen[j] > seen[i])
            product += a * b
            true_square += a * a
            predicted_square += b * b
            gap += abs(a - b)
        if true_square:
            rho[row] = product / np.sqrt(float(true_square) * max(predicted_square, 1))
            distance[row] = gap / 2
        else:
            rho[row] = distance[row] = np.nan
    return rho, distance
