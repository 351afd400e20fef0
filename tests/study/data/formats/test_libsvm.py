import numpy as np
import pytest
from scipy.sparse import csr_array

from pelara.errors import InputError

NARROW = "# comment\n+1 1:0.5 3:2\n-1 2:1 # why\n\n1 3:-1\n-1\n"


@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
def test_few_features_become_ordinary_columns(read, encoding):
    dataset = read(NARROW.encode(encoding), target=None)
    np.testing.assert_array_equal(dataset.features, [[0.5, 0, 2], [0, 1, 0], [0, 0, -1], [0, 0, 0]])
    assert (dataset.labels, dataset.target.tolist()) == (["-1", "1"], [1, 0, 1, 0])
    assert dataset.summary["format"] == "libsvm"


def test_wide_features_stay_sparse_and_unused_indices_cost_nothing(read):
    many = " ".join(f"{index}:1" for index in range(8, 1008))
    dataset = read(f"1 1:1 99000000:2\n2 7:3\n1 7:-9\n2 1:5 {many}\n", missing_values=[-9])
    assert isinstance(dataset.features, csr_array)
    np.testing.assert_array_equal(
        dataset.features.toarray()[:, [0, 1, -1]], [[1, 0, 2], [0, 3, 0], [0, np.nan, 0], [5, 0, 0]]
    )
    assert dataset.summary["left_out"] == ["98,998,997 features that are zero in every row."]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 2:x", "Row 7 is not a class number"),
        ("1 3:1 2:1", "Row 7 .* rising indices"),
        ("1,2 1:1", "Row 7 is not a class number"),
        ("1 2000000000:1", "Row 7 has a feature index above the limit"),
        ("1 99999999999999:1", "Row 7 has a feature index above the limit"),
        ("1 5000:inf", "row 7.* is infinite"),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_bad_line_is_named(read, line, message, end):
    with pytest.raises(InputError, match=message):
        read(f"{NARROW}{line}\n1 1:1\n".replace("\n", end))


@pytest.mark.parametrize("width", [3, 2000])
def test_a_feature_is_named_by_its_index_in_the_file(read, width):
    rest = " ".join(f"{index}:9" for index in range(2, width))
    features = read(f"1 0:7 1:8\n2 {rest}\n1 0:1\n2 0:2\n", drop=[1]).features
    assert csr_array(features).toarray()[:2, :2].tolist() == [[7, 0], [0, 9]]
