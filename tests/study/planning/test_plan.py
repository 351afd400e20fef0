"""Which stored predictions survive which edit. A fold is refitted exactly if its path is new."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from pelara.study.config.code import Code
from pelara.study.config.loading import load_config
from pelara.study.names import path_name
from pelara.study.planning import tracing, versions
from pelara.study.planning.plan import Plan

ROOT = Path(__file__).parents[3]
CLASSIFIERS = {"pelara", "pc", "pc-ht", "ovr"}
ITEMS = {"item-pl", "item-boosting"}
BY_CONTENT = ("syntax_of", "_distributions")
OWN = """
datasets: {a: {path: a.csv, target: y}, b: {path: b.csv, target: y}}
methods:
  filed: {file: filed.py, estimator: Model}
  imported: {estimator: imported.Model}
  tuned: {estimator: sklearn.svm.SVC, grid: {C: [1, 2]}}
  program: {command: "run {train} {test} {predictions}", files: [run.R], conda: r.yaml}
  theirs: {predictions: export}
metrics: {own: {file: metric.py, function: hits, needs: proba, better: higher}}
studies:
  mine: {datasets: [a, b], methods: [filed, imported, tuned, pelara], repeats: 1, folds: 2}
  outside: {datasets: [a, b], methods: [program, theirs, pelara], repeats: 1, folds: 2}
"""


def forget_sources():
    """A run reads each file once; these tests stand for several runs."""
    for module in (tracing, versions):
        for name, function in vars(module).items():
            if hasattr(function, "cache_clear") and name not in BY_CONTENT:
                function.cache_clear()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A user's files, and a copy of the package that can be edited."""
    shutil.copytree(tracing.PACKAGE, tmp_path / "pelara", ignore=shutil.ignore_patterns("__pyc*"))
    for module in (tracing, versions):
        monkeypatch.setattr(module, "PACKAGE", tmp_path / "pelara")
    files = {
        "a.csv": "x,y\n",
        "b.csv": "x,y\n",
        "filed.py": "import helper\n",
        "helper.py": "import pelara\npelara.PairwiseCouplingClassifier\n",
        "imported.py": "from pelara import OneVsRestLogisticClassifier as Model\n",
    }
    (tmp_path / "export").mkdir()
    files |= dict.fromkeys(["run.R", "r.yaml", "metric.py", "export/a.csv", "export/b.csv"], "")
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    forget_sources()


def planned(study, own=OWN):
    forget_sources()
    plan = Plan(load_config(ROOT, yaml.safe_load(own)))
    return {
        (Path(fit.batch).parent, fit.fold): (fit.method, fit.fold)
        for dataset in plan.config.studies[study].datasets
        for fit in plan.fits(study, dataset)
    }


def refitted(study, file, addition="edit()\n", own=OWN):
    before = planned(study, own)
    with Path(file).open("a") as edited:
        edited.write(addition)
    return [job for path, job in planned(study, own).items() if path not in before]


def scoring_version(own=OWN):
    forget_sources()
    return versions.scoring_version(load_config(ROOT, yaml.safe_load(own)).studies["mine"].entry)


def test_the_studies_have_their_sizes_and_share_folds(folder):
    paper = planned("paper")
    assert len(paper) == 2800
    assert len(planned("ranking")) == 24 * 5 * 3 * 50
    assert len(paper.keys() & planned("calibration").keys()) == 14 * 4 * 10


@pytest.mark.parametrize(
    ("file", "methods"),
    [
        ("estimators/one_vs_rest.py", {"ovr"}),
        ("coupling.py", {"pc", "pc-ht", "rpc"}),
        ("estimators/gaussian_mixture.py", {"lr-gmm"}),
        (
            "study/fitting/features.py",
            CLASSIFIERS | {"lin-pl", "rpc", "lr-gmm", "ib-pl", "ib-m"} | ITEMS,
        ),
        ("report/build.py", set()),
        ("study/evaluation/scoring.py", set()),
        ("study/fitting/tuning.py", set()),
    ],
)
def test_editing_source_refits_its_users(folder, file, methods):
    assert {method for method, _ in refitted("quick", f"pelara/{file}")} == methods


def test_editing_the_solver_refits_the_linear_methods(folder):
    before = planned("quick")
    for file in set(folder.glob("pelara/solver/*.py")) - {folder / "pelara/solver/scaling.py"}:
        file.write_text(file.read_text() + "edit()\n")
    methods = {method for path, (method, _) in planned("quick").items() if path not in before}
    assert methods == CLASSIFIERS | {"lin-pl", "rpc", "item-pl"}


@pytest.mark.parametrize("file", ["rankings.py", "probabilities.py", "__init__.py"])
def test_a_new_metric_refits_nothing(folder, file):
    for study in ("quick", "mine"):
        assert not refitted(study, f"pelara/metrics/{file}", f"def {study}(y, p):\n    return 0\n")


def test_editing_a_metric_scores_again_and_refits_only_what_tunes_by_it(folder):
    before = scoring_version()
    jobs = refitted("mine", "pelara/metrics/probabilities.py", "def brier_score():\n    pass\n")
    assert {method for method, _ in jobs} == {"tuned"}
    assert scoring_version() != before


def test_a_metric_of_the_users_only_scores_again_unless_it_decides(folder):
    before = scoring_version()
    assert not refitted("mine", "metric.py")
    assert scoring_version() != before
    deciding = OWN.replace("mine: {", "mine: {metric: own, ")
    assert {method for method, _ in refitted("mine", "metric.py", own=deciding)} == {"tuned"}


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("run.R", {("program", "a"), ("program", "b")}),
        ("r.yaml", {("program", "a"), ("program", "b")}),
        ("export/b.csv", {("theirs", "b")}),
        ("pelara/study/fitting/command.py", {("program", "a"), ("program", "b")}),
    ],
)
def test_a_tracked_file_refits_only_its_method(folder, file, expected):
    assert {(method, fold.dataset) for method, fold in refitted("outside", file)} == expected


def test_comments_docstrings_layout_and_unused_names_refit_nothing(folder):
    before = planned("mine").keys() | planned("quick").keys(), scoring_version()
    for file in folder.rglob("*.py"):
        tree = ast.parse(file.read_text())
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node):
                node.body[0].value.value = "Reworded."
        unused = "def unused():\n    pass\n" if "pelara/solver" in str(file) else ""
        file.write_text(f"# A comment.\n{ast.unparse(tree)}\n{unused}")
    assert (planned("mine").keys() | planned("quick").keys(), scoring_version()) == before


@pytest.mark.parametrize(
    "file", ["distributions/mallows.py", "study/data/download.py", "study/data/synthetic.py"]
)
def test_a_module_that_no_fold_runs_refits_nothing(folder, file):
    assert not refitted("records", f"pelara/{file}")


@pytest.mark.parametrize(
    "addition",
    [
        "from math import exp as helper",
        "LIMIT = 2",
        "TABLE['a'] = 1",
        "TABLE.clear()",
        "@overload(inner)\ndef compiled(): pass",
        "def inner(): return 1",
    ],
)
def test_whatever_can_alter_a_name_alters_its_digest(folder, addition):
    source = "from math import log as helper\nLIMIT, TABLE = 1, {}\ndef inner(): return LIMIT\n"
    source += "def outer(): return helper(inner(), TABLE)\n"
    found = set()
    for text in (source, source + addition):
        (folder / "pelara/sample.py").write_text(text)
        forget_sources()
        found.add(tracing.trace(Code("pelara.sample.outer")).digest)
    assert len(found) == 2


@pytest.mark.parametrize(
    ("module", "least", "most"),
    [
        ("lightgbm", {"auto", "item-boosting"}, {"auto", *ITEMS}),
        *[(module, None, None) for module in ("numpy", "scipy", "sklearn")],
        ("psutil", set(), set()),
    ],
)
def test_another_version_of_a_library_refits_the_methods_that_compute_with_it(
    folder, monkeypatch, module, least, most
):
    before = planned("records") | planned("quick")
    installed = tracing.library_versions
    upgraded = {module: {module: "99"}}
    monkeypatch.setattr(tracing, "library_versions", lambda m: upgraded.get(m) or installed(m))
    after = planned("records") | planned("quick")
    new = after.keys() - before.keys()
    if least is None:
        assert new == after.keys()
    else:
        assert least <= {after[path][0] for path in new} <= most


@pytest.mark.parametrize("file", ["report/build.py", "report/templates/*", "study/published/*.csv"])
def test_editing_the_report_renders_it_again(folder, file):
    forget_sources()
    before = versions.report_digest()
    refitted("mine", next(folder.glob(f"pelara/{file}")))
    assert versions.report_digest() != before


@pytest.mark.parametrize(
    ("file", "methods"),
    [
        ("filed.py", {"filed"}),
        ("helper.py", {"filed"}),
        ("imported.py", {"imported"}),
        ("pelara/estimators/one_vs_rest.py", {"imported"}),
        ("pelara/estimators/pairwise_coupling.py", {"filed"}),
    ],
)
def test_editing_an_own_method_refits_only_it(folder, file, methods):
    assert {method for method, _ in refitted("mine", file)} == methods


@pytest.mark.parametrize("file", ["own/tools/__init__.py", "own/tools/inner.py", "own/shared.py"])
def test_helpers_count_wherever_a_method_finds_them(folder, file):
    (folder / "own/tools").mkdir(parents=True)
    (folder / "own/model.py").write_text("from tools.inner import fit\n")
    (folder / "own/tools/inner.py").write_text("import shared\n")
    (folder / "own/tools/__init__.py").touch()
    (folder / "own/shared.py").touch()
    config = OWN.replace("filed.py", "own/model.py")
    before = planned("mine", config)
    (folder / file).write_text("SCALE = 2\n")
    after = planned("mine", config)
    assert {after[path][0] for path in after.keys() - before.keys()} == {"filed"}


def test_the_libraries_that_own_code_imports_are_reported(folder):
    (folder / "helper.py").write_text("import json\nfrom jinja2 import Template\n")
    plan = Plan(load_config(ROOT, yaml.safe_load(OWN)))
    libraries = plan.describe(plan.study("mine"))["libraries"]
    numerical = {"numpy", "scipy", "scikit-learn", "numba", "pandas"}
    assert {name.lower() for name in libraries} == {"jinja2", *numerical}


def test_editing_a_data_file_refits_only_it(folder):
    jobs = refitted("mine", "a.csv", "1,2\n")
    assert {fold.dataset for _, fold in jobs} == {"a"}
    assert len(jobs) == 8


@pytest.mark.parametrize(
    ("old", "new", "count"),
    [
        ("C: [1, 2]", "C: [1, 3]", 4),
        ("mine: {datasets: [a, b]", "mine: {datasets: [iris, b, a]", 8),
        ("[filed,", "[ovr, filed,", 4),
        ("repeats: 1", "repeats: 2", 16),
        ("repeats: 1", "repeats: 1, seed: 1", 16),
        ("repeats: 1", "repeats: 1, folds_per_job: 7, timeout: 5", 0),
        ("Model}", "Model, citation: A paper, resources: {mem_mb: 9}}", 0),
        ("filed.py,", "filed.py, threads: 2,", 4),
        ("filed.py,", "filed.py, features: raw,", 4),
        ("mine: {", "mine: {metric: auc, ", 4),
        ("mine: {", "mine: {control: tuned, alpha: 0.1, ", 0),
        ("a.csv,", "a.csv, holdout: {x: 1},", 4),
        ("a.csv,", "a.csv, time: x,", 8),
        ("target: y", "target: y, title: Same", 0),
    ],
)
def test_editing_the_config_adds_only_the_new_folds(folder, old, new, count):
    assert len(planned("mine", OWN.replace(old, new)).keys() - planned("mine").keys()) == count


def test_max_folds_plans_the_first_folds_of_each_condition_under_the_same_paths(folder):
    whole = OWN.replace("repeats: 1", "repeats: 2, train_rows: [10, 0]")
    capped = planned("mine", whole.replace("filed.py,", "filed.py, max_folds: 3,"))
    assert capped.items() < planned("mine", whole).items()
    left_out = [job for path, job in planned("mine", whole).items() if path not in capped]
    assert [(method, fold.repeat, fold.fold) for method, fold in left_out] == [("filed", 1, 1)] * 4


def test_unsafe_names_get_distinct_safe_paths():
    names = ["a b", "a/b", "a;b", "..", "-rf", "_store", "{x}", "é", "ü", "x" * 500, "a\n"]
    paths = [path_name(name) for name in names]
    assert len(set(paths)) == len(names)
    assert [path_name(path) for path in paths] == paths
    assert path_name("pc-ht") == "pc-ht"


def test_planning_imports_no_numerical_library():
    code = f"""
import pathlib, sys
from pelara.study.config.loading import load_config
from pelara.study.planning.plan import Plan
Plan(load_config(pathlib.Path({str(ROOT)!r}), {{}})).fits("paper", "iris")
sys.exit(len({{"numpy", "pandas", "sklearn", "numba"}} & sys.modules.keys()))
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("command", "file", "refits"),
    [
        ("python filed.py", "helper.py", True),
        ("python -m filed", "helper.py", True),
        ("cd export && Rscript ./fit.R", "export/fit.R", True),
        ("run --settings={settings}", "r.yaml", True),
        ("./fit", "fit", True),
        ("run --log notes.txt", "notes.txt", False),
    ],
)
def test_the_programs_that_a_command_names_count_unasked(folder, command, file, refits):
    (folder / file).write_text("#!/bin/sh\n" if file == "fit" else "")
    entry = {"command": command + " {settings} {predictions}", "params": {"settings": "r.yaml"}}
    own = yaml.safe_load(OWN)
    own["methods"]["program"] = entry
    jobs = refitted("outside", file, own=yaml.safe_dump(own))
    assert {method for method, _ in jobs} == ({"program"} if refits else set())


def test_a_module_beside_a_methods_file_comes_before_one_beside_the_config(folder):
    (folder / "export/model.py").write_text("import helper\n")
    (folder / "export/helper.py").touch()
    assert refitted("mine", "export/helper.py", own=OWN.replace("filed.py", "export/model.py"))


def test_a_package_that_is_installed_again_from_its_folder_has_a_new_version(folder, monkeypatch):
    (info := folder / "site-packages/mine-0.1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: mine\nVersion: 0.1\n")
    (info.parent / "mine.py").touch()
    monkeypatch.syspath_prepend(info.parent)
    assert tracing._version("mine") == "0.1"
    (info / "direct_url.json").write_text('{"url": "file:///mine"}')
    found = []
    for content in ("one", "two", "one"):
        (info / "RECORD").write_text(f"mine.py,sha256={content},3\n")
        found.append(tracing._version("mine"))
    assert found[0] == found[2] != found[1]
