import pytest

from pelara.study.published.tables import SOURCES, best_published_tau, paper_results, published_tau


def test_the_paper_has_fourteen_sets_and_four_methods():
    cells = paper_results().set_index(["dataset", "method"])
    assert cells["brier"].unstack().dropna().shape == (14, 4)
    assert cells.loc["letter", "pc"].tolist() == [0.228, 0.009, 179.76, 0.33]


def test_every_tau_has_a_source_and_stands_once():
    values = published_tau()
    assert set(values["source"]) == set(SOURCES)
    assert not values.duplicated(["source", "method", "missing", "dataset"]).any()
    assert values["tau"].between(-1, 1).all()


def test_records_come_from_publications_alone():
    best = best_published_tau()
    assert best.groupby("missing").size().to_dict() == {0: 21, 0.3: 16, 0.6: 16}
    assert best.query("missing == 0")["tau"].mean() == pytest.approx(0.667, abs=5e-4)
    # scikit-lr's rerun has 0.874 here.
    assert best.query("dataset == 'stock' and missing == 0.6")["tau"].item() == 0.858
