from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pelara import ItemRanker
from pelara.cli import main
from pelara.rankings import from_matches, from_rankings
from pelara.report.plots.ratings import draw_ratings

LEFT, RIGHT = list("aaabbcab"), list("bbcccaca")
OUTCOME = np.array([1, 1, 1, 1, 0.5, 0, 0.5, 1])
SIDES = "--left home --right away --winner"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = np.select([OUTCOME == 1, OUTCOME == 0], [LEFT, RIGHT], "draw")
    words = pd.Series(OUTCOME).map({1: "left", 0: "right", 0.5: "tie"})
    columns = {"name": names, "word": words, "ours": 4 * OUTCOME, "theirs": 2}
    pd.DataFrame({"home": LEFT, "away": RIGHT, **columns}).to_csv("games.csv", index=False)


def run(arguments, out="out"):
    """Return the table, or the message of a refusal."""
    with pytest.raises(SystemExit) as stop:
        main(["leaderboard", *arguments.split(), "--out", out])
    return stop.value.code or pd.read_csv(Path(out, "leaderboard.csv"), index_col="item")


def assert_rates(board, X, y):
    expected = ItemRanker().fit(X, y).leaderboard(X, y)
    assert list(board.index) == list(expected.index)
    assert_allclose(board[list(expected)], expected, atol=1e-5)


def test_winners_as_names_words_or_scores_replace_each_other():
    for winner in ("name", "word", "ours theirs --elo"):
        assert_rates(
            board := run(f"games.csv {SIDES} {winner}"), *from_matches(LEFT, RIGHT, OUTCOME)
        )
    lead = board.loc["a"] - board.loc["c"]
    assert 10 ** (lead["elo"] / 400) == pytest.approx(np.exp(lead["skill"]))
    assert board["elo"].mean() == pytest.approx(1000)
    assert "<strong>a leads.</strong>" in Path("out/leaderboard.html").read_text()
    assert Path("out/figures/leaderboard.pdf").stat().st_size > 1000


def test_preflib_counts_its_voters():
    names = "".join(f"# ALTERNATIVE NAME {i}: {name}\n" for i, name in enumerate("xyz", 1))
    Path("vote.toi").write_text(f"# DATA TYPE: toi\n{names}9: 2,1,3\n4: 1,{{2,3}}\n2: 3,2\n")
    assert_rates(run("vote.toi"), *from_rankings(["y>x>z"] * 9 + ["x>y=z"] * 4 + ["z>y"] * 2))


def test_groups_that_never_meet_stand_apart_and_names_stay_text(capsys):
    rows = ["1,<b>$x$,1", "1,=1+1,2", "1,c,3", "2,d,1", "2,e,2"]
    Path("races.csv").write_text("\n".join(["race,who,place", *rows]))
    board = run("races.csv --case race --item who --target place")
    assert list(board.index) == ["<b>$x$", "'=1+1", "c", "d", "e"]
    assert board[["group", "rank"]].to_numpy().tolist() == [[1, 1], [1, 2], [1, 3], [2, 1], [2, 2]]
    page = Path("out/leaderboard.html").read_text()
    assert "&lt;b&gt;$x$ leads in the largest group" in page and "<b>" not in page
    assert "2 groups that never meet" in capsys.readouterr().out


@pytest.mark.parametrize("file", ["leaderboard.csv", "tables/leaderboard.csv"])
@pytest.mark.parametrize("is_input", [True, False])
def test_no_file_of_the_user_is_overwritten(file, is_input):
    Path("tables").mkdir()
    Path(file).write_text(content := Path("games.csv").read_text())
    message = run(f"{file if is_input else 'games.csv'} {SIDES} word", out=".")
    assert "would be overwritten" in message and ("the input" in message) == is_input
    assert Path(file).read_text() == content and not Path("leaderboard.html").exists()


def test_a_file_that_is_not_explained_or_not_there():
    assert "Say what the file holds" in run("games.csv")
    assert "no file gone.csv" in run("gone.csv --ranking order")
    assert not Path("out").exists()


def test_the_plot_of_thousands_of_items_names_the_best_and_draws_all():
    rating = np.linspace(3, -3, 5000)
    items = pd.DataFrame({"rating": rating, "lower": rating - 1, "upper": rating + 1})
    figure = draw_ratings(items, "Skill", 0)
    named, band = figure.axes
    assert [label.get_text() for label in named.get_yticklabels()] == [str(i) for i in range(30)]
    assert len(band.collections[0].get_segments()) == 5000 and figure.get_figheight() < 11


def test_home_advantage_and_voters_who_repeat_themselves(rng, capsys):
    left, step = rng.integers(3, size=300), rng.integers(1, 3, 300)
    games = pd.DataFrame({"home": left, "away": (left + step) % 3, "fan": range(300), "far": False})
    games["won"] = np.where(rng.random(300) < 0.8, "left", "right")
    pd.concat([games] * 9).to_csv("season.csv", index=False)
    plain, clustered = (run(f"season.csv {SIDES} won {extra}") for extra in ("", "--group fan"))
    assert ((clustered.upper - clustered.lower) / (plain.upper - plain.lower)).min() > 1.2
    run(f"season.csv {SIDES} won --neutral far")
    assert "Being at home is worth 1." in capsys.readouterr().out
