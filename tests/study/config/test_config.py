from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

from pelara.errors import InputError
from pelara.report.build import OPTIONAL_SECTIONS
from pelara.study.config.loading import load_config
from pelara.study.config.methods import check_methods
from pelara.study.config.metrics import check_metrics, deciding_metric, metrics_of
from pelara.study.config.yaml_files import read_yaml
from pelara.study.folds.supervision import SUPERVISIONS

ROOT = Path(__file__).parents[3]


def load(text):
    return load_config(ROOT, yaml.safe_load(text))


def test_every_built_in_method_can_be_built():
    for study in load("{}").studies.values():
        for method in study.methods.values():
            if method.kind == "estimator" and find_spec(method.entry["estimator"].split(".")[0]):
                assert hasattr(method.build(0), "fit")


def test_the_schema_knows_every_section_and_kind_of_supervision():
    kinds = read_yaml(ROOT / "workflow" / "config.schema.yaml")["$defs"]
    assert kinds["study"]["properties"]["sections"]["items"]["enum"] == list(OPTIONAL_SECTIONS)
    assert kinds["method"]["properties"]["supervision"]["enum"] == list(SUPERVISIONS)


def test_only_the_paper_fixes_c_and_a_method_can_overrule_it():
    studies = load("methods: {pc: {params: {C: 1e-2}}}").studies
    assert studies["paper"].methods["pelara"].entry["params"] == {"C": 100}
    assert studies["paper"].methods["pc"].entry["params"] == {"C": 0.01, "coupling": "wu-lin-weng"}
    assert "params" not in studies["records"].methods["pelara"].entry


def test_complete_entries_replace_and_partial_ones_amend():
    config = load("""
        datasets: {iris: {embedded: iris}}
        methods: {svc: {estimator: sklearn.svm.SVC}}
        studies:
          quick: {repeats: 2}
          paper: {datasets: [iris], methods: [svc]}
    """)
    assert config.datasets["iris"] == {"embedded": "iris"}
    assert config.studies["paper"].methods["svc"].entry == {"estimator": "sklearn.svm.SVC"}
    assert "sections" not in config.studies["paper"].entry
    assert config.studies["quick"].entry["sections"] == ["simulation"]


def test_variants_inherit_and_a_star_selects_them():
    config = load("""
        methods:
          m:
            estimator: sklearn.svm.SVC
            params: {C: 2, degree: 4}
            variants: {a: {params: {C: 3}, timeout: 9}, b: {estimator: sklearn.svm.NuSVC}}
        studies: {s: {datasets: [iris], methods: [m/*], timeout: 5}}
    """)
    assert {key: method.entry for key, method in config.studies["s"].methods.items()} == {
        "m/a": {"estimator": "sklearn.svm.SVC", "params": {"C": 3, "degree": 4}, "timeout": 9},
        "m/b": {"estimator": "sklearn.svm.NuSVC", "timeout": 5},
    }


def test_a_variant_takes_only_what_suits_it():
    methods = (
        load("""
        methods:
          m:
            estimator: sklearn.svm.SVC
            title: SVM
            grid: {C: [1]}
            variants:
              a: {search: {space: {C: {low: 1e-3, high: 1}}}}
              b: {command: "c {train} {test} {predictions}", title: B}
        studies: {s: {datasets: [iris], methods: [m/*]}}
    """)
        .studies["s"]
        .methods
    )
    assert methods["m/a"].space == {"C": {"low": 0.001, "high": 1}}
    assert methods["m/a"].entry["title"] == "SVM (a)"
    assert methods["m/b"].entry.keys() == {"command", "title"}


def test_a_metric_decides_its_task_and_concerns_only_the_methods_that_tune():
    def quick(metric):
        tuned = "{pc: {grid: {C: [1]}}, rpc: {grid: {C: [1]}}}"
        return load(f"{{methods: {tuned}, studies: {{quick: {{metric: {metric}}}}}}}").studies[
            "quick"
        ]

    before, after = quick("[log_loss, tau]"), quick("top_2_accuracy")
    assert deciding_metric(after.entry, "classification").params == {"k": 2}
    assert deciding_metric(after.entry, "ranking").name == "tau"
    changed = [k for k, m in after.methods.items() if m.settings() != before.methods[k].settings()]
    assert changed == ["pc"]


def test_a_glob_is_one_data_set_for_each_file_and_hides_nothing_silently(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("b.csv", "iris.csv"):
        (tmp_path / name).touch()
    glob = "mine: {path: '*.csv', target: y, group: t}"
    config = load(f"datasets: {{{glob}}}\nstudies: {{s: {{datasets: [mine, b], methods: [pc]}}}}")
    assert config.studies["s"].splits == dict.fromkeys(["b", "iris"], ("group", 5, 10, "t"))
    assert "hides the built-in one" in config.unusable["paper"]
    with pytest.raises(InputError, match="also has a data set named 'b'"):
        load(f"datasets: {{{glob}, b: {{embedded: iris}}}}")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("function: sklearn.metrics.f1", "sklearn.metrics has no function 'f1'"),
        ("function: sklearn.metrics.f1_score, params: {avg: macro}", "keyword argument 'avg'"),
        ("function: sklearn.metrics.fbeta_score", "'beta'"),
    ],
)
def test_misspelt_metrics_are_named(entry, message):
    study = load(f"metrics: {{m: {{{entry}, needs: predict, better: higher}}}}").studies["quick"]
    with pytest.raises(InputError, match=f"metrics.m: .*{message}"):
        check_metrics(metrics_of(study.entry).values())


def test_paths_start_at_the_file_that_holds_them(tmp_path, monkeypatch):
    monkeypatch.delenv("PELARA_MIRROR", raising=False)
    (tmp_path / "data.csv").touch()
    file = tmp_path / "mine.yaml"
    file.write_text("{datasets: {d: {path: data.csv, target: y}}, mirror: copies}")
    config = load_config(ROOT, read_yaml(file), [file])
    assert config.datasets["d"]["path"] == str(tmp_path / "data.csv")
    assert config.mirror == str(tmp_path / "copies")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("study: {}", "study: unknown key. Did you mean 'studies'?"),
        ("datasets: {d: {Path: x}}", "datasets.d.Path: unknown key. Did you mean 'path'?"),
        ("datasets: {d: {path: nowhere.csv}}", "datasets.d: there is no file"),
        ("datasets: {d: {embedded: irs}}", "datasets.d.embedded: 'irs' is not allowed. Did you"),
        ("datasets: {d: {target: y}}", "datasets.d: Give exactly one of"),
        ("datasets: [a]", "datasets: ['a'] must be a mapping"),
        ("methods: {m: }", "methods.m: None must be a mapping"),
        ("methods: {m: {params: {}}}", "methods.m: `estimator` is missing"),
        ("methods: {m: {estimator: M, file: no.py}}", "methods.m: there is no file"),
        ("methods: {pc: {variants: {v: {C: 1}}}}", "methods.pc.variants.v.C: unknown key."),
        ("studies: {s: {datasets: [iris]}}", "studies.s: `methods` is missing"),
        ("studies: {paper: {folds: 1}}", "studies.paper.folds: 1 is less than the minimum of 2"),
        ("studies: {paper: {folds: ten}}", "studies.paper.folds: 'ten' must be a whole number"),
        ("studies: {paper: {folds: 5.0}}", "studies.paper.folds: 5.0 must be a whole number"),
        ("studies: {paper: {datasets: [wines]}}", "no data set 'wines'. Did you mean 'wine'?"),
        ("studies: {paper: {methods: [pelera]}}", "no method 'pelera'. Did you mean 'pelara'?"),
        ("studies: {paper: {methods: [pc, rpc]}}", "'rpc' is a ranking method"),
        ("studies: {quick: {methods: [pc]}}", "no method is for ranking"),
        ("studies: {paper: {missing: [0.3]}}", "`missing` deletes labels from rankings"),
        ("studies: {paper: {metric: AUC}}", "no metric 'AUC'. Did you mean 'auc'?"),
        ("studies: {paper: {metric: top_k_accuracy}}", "Did you mean 'top_3_accuracy'?"),
        ("studies: {paper: {metric: ndcg}}", "'ndcg' is a ranking metric"),
        ("studies: {paper: {metric: [auc, brier]}}", "one name for each task"),
        ("studies: {ranking: {metric: regret}}", "needs `encoding: costs`"),
        ("studies: {paper: {control: auto}}", "'auto', which is not in `methods`"),
        ("studies: {paper: {alpha: 5}}", "studies.paper.alpha: 5 is greater than or equal"),
        ("metrics: {m: {function: f, needs: proba}}", "metrics.m: `better` is missing"),
        ("metrics: {fold: {function: f, needs: proba, better: lower}}", "a column 'fold' already"),
        (
            "{methods: {pc: {title: ovr}}, studies: {paper: {}}}",
            "'pc' and 'ovr' would have the same `title`",
        ),
        ("methods: {pc: {features: frame}}", "methods.pc.features: 'frame' is not allowed"),
        ("methods: {pc: {threads: 0}}", "methods.pc.threads: 0 is less than"),
        ("methods: {pc: {resources: {gpu: [1]}}}", "methods.pc.resources.gpu: [1] must be"),
        ("methods: {pc: {files: [no.txt]}}", "methods.pc: there is no file"),
        ("methods: {pc: {conda: r.yaml}}", "`conda` goes with `command`"),
        ("methods: {pc: {search: {trials: 3}}}", "`search` needs a `space`"),
        ("methods: {pc: {search: {space: {C: {low: 2, high: 1}}}}}", "a greater `high`"),
        ("methods: {pc: {search: {space: {C: {low: 0, high: 1, log: true}}}}}", "above 0"),
        ("methods: {pc: {grid: {C: [1]}, search: {space: {C: [1]}}}}", "`grid` or `search`, not"),
        ("methods: {m: {estimator: E, command: c}}", "`estimator` or `command`, not both"),
        ("methods: {m: {command: 'c {train} {tset}'}}", "placeholder {tset}. Did you mean 'test'"),
        ("methods: {m: {command: 'c {train} {test}'}}", "does not use {predictions}"),
        ("methods: {m: {command: 'c {train} {test} \"{predictions}'}}", "is not closed"),
        ("methods: {m: {predictions: p, params: {}}}", "`params` goes with `estimator` or"),
        ("{methods: {m: {predictions: p}}, studies: {paper: {methods: [m]}}}", "p/iris.csv"),
        ("studies: {paper: {companion: paper}}", "a companion cannot have a companion"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(InputError) as error:
        load(text)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("estimator: sklearn.svm.Svc", "sklearn.svm has no estimator 'Svc'. Did you mean 'SVC'?"),
        ("estimator: sklern.svm.SVC", "there is no module 'sklern'"),
        ("estimator: SVC", "`estimator` needs its module"),
        ("estimator: sklearn.svm.SVC, grid: {gama: [1]}", "Did you mean 'gamma'?"),
    ],
)
def test_misspelt_estimators_are_named(entry, message):
    study = "studies: {s: {datasets: [iris], methods: [m]}}"
    methods = load(f"methods: {{m: {{{entry}}}}}\n{study}").studies["s"].methods
    with pytest.raises(InputError) as error:
        check_methods(list(methods.values()))
    assert str(error.value).startswith("methods.m: ")
    assert message in str(error.value)


@pytest.mark.parametrize("tuning", ["grid: {%s}", "search: {trials: 3, space: {%s}}"])
def test_a_variant_that_fixes_a_parameter_does_not_tune_it(tuning):
    variants = "{one: {params: {C: 5}}, both: {params: {C: 5, gamma: None}}}"
    entry = f"estimator: sklearn.svm.SVC, {tuning % 'C: [1], gamma: [2]'}, variants: {variants}"
    study = "studies: {s: {datasets: [iris], methods: [m/*]}}"
    one, both = load(f"methods: {{m: {{{entry}}}}}\n{study}").studies["s"].methods.values()
    assert one.space == {"gamma": [2]}
    assert both.entry == {"estimator": "sklearn.svm.SVC", "params": {"C": 5, "gamma": None}}
