import shlex

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from pelara.cli import main

OPTIONS = "new.csv --train train.csv --out scored.csv"


@pytest.fixture
def predict(tmp_path, monkeypatch, capsys, rng):
    """Runs the command among files whose `job` decides everything."""
    monkeypatch.chdir(tmp_path)
    job = rng.choice(["cook", "pilot"], 120)
    train = pd.DataFrame({"age": rng.normal(40, 9, 120).round(1), "job": job})
    train.assign(y=np.where(job == "cook", "=1+1", "-1")).to_csv("train.csv", index=False)
    train.assign(y=np.where(job == "cook", "a>b>c", "c>a>b")).to_csv("ranked.csv", index=False)
    (tmp_path / "new.csv").write_text("id,job,age\n007,pilot,\n008,cook,30.50\n007,poet,51\n")

    def predict(options):
        with pytest.raises(SystemExit) as ended:
            main(["predict", *shlex.split(options)])
        return ended.value.code or capsys.readouterr().out

    return predict


def scored():
    return pd.read_csv("scored.csv", dtype=str, keep_default_na=False)


def test_the_auto_model_adds_classes_to_the_rows_as_they_are(predict):
    output = predict(f"{OPTIONS} --target y --cores 1")
    table = scored()
    assert list(table) == ["id", "job", "age", "prediction", "p(-1)", "p(=1+1)"]
    assert table[["id", "age"]].to_numpy().tolist() == [
        ["007", ""],
        ["008", "30.50"],
        ["007", "51"],
    ]
    assert table.prediction[:2].tolist() == ["-1", "'=1+1"]
    assert float(table["p(-1)"][0]) > 0.9
    assert "predicted by auto" in output
    assert "On 120 held-out rows" in output
    assert "Accuracy: 1.000 (without features: 0.5" in output


def test_rankings_by_a_tuned_method_of_ones_own_config(predict, tmp_path):
    (tmp_path / "my.yaml").write_text(
        "methods: {mine: {estimator: pelara.PlackettLuceRanker, grid: {C: [1e-9, auto]}}}"
    )
    options = "--train ranked.csv --ranking y --method mine --configfile my.yaml --metric ndcg"
    assert "NDCG: 1.000" in predict(f"new.csv --out scored.parquet {options}")
    table = pd.read_parquet("scored.parquet")
    assert table.prediction[:2].tolist() == ["c>a>b", "a>b>c"]
    assert table["position(c)"][:2].tolist() == [1, 3]


def test_items_in_any_order_with_one_that_is_new(predict, tmp_path, rng):
    price = rng.normal(size=(80, 2))
    chosen = price + rng.normal(0, 0.3, (80, 2))
    train = {"trip": np.arange(160) // 2, "mode": ["bus", "car"] * 80, "price": price.ravel()}
    train["chosen"] = (chosen == chosen.min(axis=1, keepdims=True)).ravel()
    pd.DataFrame(train).to_csv("train.csv", index=False)
    (tmp_path / "new.csv").write_text("trip,mode,price\nb,bus,1\na,car,0\nb,tram,-1\na,bus,2\n")
    assert "Log loss: 0." in predict(f"{OPTIONS} --case trip --item mode --target chosen")
    table = pd.read_csv("scored.csv")
    assert table.prediction.tolist() == [2, 1, 1, 2]
    np.testing.assert_allclose(table.groupby("trip")["p(first)"].sum(), 1)


@pytest.mark.parametrize(
    ("new", "options", "message"),
    [
        ("age,job", "--out ./train.csv", "would overwrite train.csv"),
        ("age,job", "--out link.csv", "would overwrite new.csv"),
        ("age,job", "--out scored.xlsx", "ends in .csv"),
        ("age,work", "", "has the column 'job'"),
        ("age,job,prediction", "", "has a column 'prediction' already"),
        ("age,job", "--method rpc", "'rpc' is a ranking method"),
        ("age,job", "--method sklearn.svm.SVC", "needs `predict_proba`"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(predict, tmp_path, new, options, message):
    (tmp_path / "new.csv").write_text(f"{new}\n1,cook{',x' * (new.count(',') - 1)}\n")
    (tmp_path / "link.csv").symlink_to("new.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in predict(f"{OPTIONS} --target y {options}")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_votes_get_one_row_each_and_home_advantage_only_at_home(predict, tmp_path, rng):
    teams, skills = np.array(["A & B", "mid", "low"]), np.array([2.0, 0, -2])
    home = rng.integers(3, size=900)
    away, neutral = (home + rng.integers(1, 3, 900)) % 3, rng.random(900) < 0.3
    lead = skills[home] - skills[away] + ~neutral + rng.logistic(size=900)
    votes = {"h": teams[home], "a": teams[away], "n": neutral, "w": np.where(lead > 0, "h", "a")}
    pd.DataFrame(votes).to_csv("train.csv", index=False)
    (tmp_path / "new.csv").write_text(
        "n,a,h\nyes,A & B,low\nyes,low,A & B\nyes,new,newer\nno,new,newer\n"
    )
    output = predict(f"{OPTIONS} --left h --right a --winner w --neutral n")
    table = pd.read_csv("scored.csv")
    assert list(table) == ["n", "a", "h", "prediction", "p(left)", "p(right)"]
    assert table.prediction.tolist() == ["A & B", "A & B", "tie", "newer"]
    np.testing.assert_allclose(table["p(left)"], [0.02, 0.98, 0.5, 0.73], atol=0.05)
    assert "On 540 held-out cases" in output


def test_the_auto_model_learns_the_weekday_from_dates_in_any_form(predict, rng):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1400, size=150), "D")
    pd.DataFrame({"day": days, "y": days.day_of_week > 4}).to_csv("train.csv", index=False)
    later = pd.date_range("2024-03-13", periods=7)
    pd.DataFrame({"day": later.strftime("%d.%m.%Y")}).to_csv("new.csv", index=False)
    predict(f"{OPTIONS} --target y --cores 1")
    assert scored().prediction.tolist() == (later.day_of_week > 4).astype(str).tolist()


def test_the_weights_of_an_arff_file_count(predict, tmp_path):
    rows = "u,a,{90}\nu,b,{10}\nv,a,{20}\nv,b,{80}\nv,c,{0}\n"
    (tmp_path / "w.arff").write_text(f"@attribute x {{u,v}}\n@attribute y {{a,b,c}}\n@data\n{rows}")
    (tmp_path / "new.csv").write_text("x\nu\nv\n")
    options = "new.csv --train w.arff --out scored.csv --method"
    predict(f"{options} pelara")
    np.testing.assert_allclose(pd.read_csv("scored.csv")["p(a)"], [0.9, 0.2], atol=0.03)
    assert "sample_weight" in predict(f"{options} sklearn.neighbors.KNeighborsClassifier")


def test_the_new_columns_keep_their_names_and_types(predict):
    when = pd.date_range("2024-01-01", periods=2, tz="CET")
    new = pd.DataFrame({"age": [30, 40], "job": "cook", "reliability": [True, False], "at": when})
    new.assign(**{"p(-1)": 7}).to_parquet("new.parquet")
    predict("new.parquet --train train.csv --target y --out scored.parquet --method pelara")
    table = pq.read_table("scored.parquet")
    assert table.column_names[4:] == ["p(-1)", "prediction", "p(-1)_", "p(=1+1)"]
    assert table.select(range(5)).equals(pq.read_table("new.parquet"))

    texts = {"note": ["=A1", None], "kind": pd.Categorical(["@b", None])}
    new.assign(**texts, tags=[[1], []]).to_parquet("new.parquet")
    predict("new.parquet --train train.csv --target y --out scored.csv --method pelara")
    assert scored()[list(texts)].to_numpy().tolist() == [["'=A1", "'@b"], ["", ""]]


def test_one_workbook_may_hold_both_tables(predict):
    train = pd.read_csv("ranked.csv").replace({"y": {"a": "knn(k=1)"}}, regex=True)
    with pd.ExcelWriter("book.xlsx") as book:
        train.to_excel(book, sheet_name="known", index=False)
        pd.DataFrame({"age": [30], "job": "cook"}).to_excel(book, sheet_name="new", index=False)
    options = "book.xlsx --train book.xlsx --ranking y --method lin-pl --out scored.csv"
    assert "--new-sheet" in predict(options)
    predict(f"{options} --new-sheet new")
    assert scored().iloc[0, :3].tolist() == ["30", "cook", "knn(k=1)>b>c"]
