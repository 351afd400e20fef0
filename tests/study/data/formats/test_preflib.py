import pytest

from pelara.errors import InputError
from pelara.study.data.contests import read_contests

NAMES = "# ALTERNATIVE NAME 1: Soup, hot\n# ALTERNATIVE NAME 2: Salad\n# ALTERNATIVE NAME 3: Pie\n"
PRESENT = NAMES + "15: 1,2,3\n10: 2,{1,3}\n5: 3,1\n"
OLDER = "3\n1,Soup, hot \n2,Salad \n3,Pie \n30,30,3\n15,1,2,3\n10,2,{1,3}\n5,3,1\n"


@pytest.mark.parametrize(
    "content", [PRESENT, OLDER, PRESENT.replace(" ", "\u00a0")], ids=["present", "older", "pasted"]
)
def test_both_layouts_give_the_same_orders(tmp_path, content):
    (path := tmp_path / "lunch.toi").write_text(content)
    contests = read_contests({"path": str(path)})
    assert contests.X["item"].tolist()[:3] == ["Soup, hot", "Salad", "Pie"]
    assert contests.y.tolist() == [1, 2, 3, 1, 2, 2, 1, 2]
    assert contests.weights.tolist() == [15, 15, 15, 10, 10, 10, 5, 5]


def test_an_older_file_that_is_cut_off_is_refused(tmp_path):
    (path := tmp_path / "lunch.toi").write_text(OLDER.removesuffix("5,3,1\n"))
    with pytest.raises(InputError, match="counts 30 voters, but the orders 25"):
        read_contests({"path": str(path)})
