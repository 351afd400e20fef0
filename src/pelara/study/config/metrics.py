"""The metrics that a study knows, and the one that decides it."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from pelara.errors import InputError
from pelara.study.config.code import Code
from pelara.study.config.yaml_files import require_file
from pelara.study.names import nearest

CLASSES, RANKINGS, ITEMS = "classification", "ranking", "items"
DEFAULT_METRICS = {CLASSES: "brier", RANKINGS: "tau", ITEMS: "log_loss"}  # by task


@dataclass(frozen=True)
class Metric:
    """A score of predictions: `function(truth, prediction, **params)`.

    functions: the function's name for each task to which the metric applies.
    needs: the prediction that it takes: `proba`, `predict` or `positive`.
    truth: the field of the `Dataset` that it takes: `target`, `costs` or `truth`.
    per_row: whether it is a mean over rows, whose terms the function gives for `per_row=True`.
    folder, file: where a user's function is found.
    """

    name: str
    title: str
    better: str
    needs: str
    functions: dict[str, str]
    truth: str = "target"
    per_row: bool = False
    params: dict[str, Any] = field(default_factory=dict)
    folder: Path | None = None
    file: Path | None = None

    @property
    def higher_is_better(self) -> bool:
        return self.better == "higher"

    @property
    def tasks(self) -> list[str]:
        return list(self.functions)

    def code(self) -> list[Code]:
        return [Code(name, self.file) for name in dict.fromkeys(self.functions.values())]

    def settings(self) -> dict[str, Any]:
        """All that decides its values and their order, apart from code."""
        return {key: getattr(self, key) for key in ("functions", "needs", "better", "params")}

    def load(self, task: str, cases: Any = None) -> Callable[..., Any]:
        """The function with its parameters, and with a long table's `cases` if it takes them."""
        function = Code(self.functions[task], self.file).load("function", self.folder)
        if cases is not None and "cases" in inspect.signature(function).parameters:
            function = partial(function, cases=cases)
        return partial(function, **self.params)


def _built_in(
    name: str, title: str, better: str, needs: str, functions: dict[str, str], **more: Any
) -> Metric:
    homes = {task: f"pelara.{function}" for task, function in functions.items()}
    more.setdefault("per_row", True)
    return Metric(name, title, better, needs, homes, **more)


_HERE = "study.evaluation.metric_functions"
_OF_ITEMS = "study.evaluation.item_metrics"
# fmt: off
_BUILT_IN = [
    _built_in("brier", "Brier score", "lower", "proba",
              {CLASSES: "metrics.brier_score", RANKINGS: "metrics.top_label_brier",
               ITEMS: f"{_OF_ITEMS}.brier_score"}),
    _built_in("log_loss", "Log loss", "lower", "proba",
              {CLASSES: "metrics.log_loss", ITEMS: f"{_OF_ITEMS}.log_loss"}),
    _built_in("accuracy", "Accuracy", "higher", "proba",
              {CLASSES: "metrics.accuracy", ITEMS: f"{_OF_ITEMS}.accuracy"}),
    _built_in("calibration_error", "Calibration error", "lower", "proba",
              {CLASSES: "metrics.calibration_error"}, per_row=False),
    _built_in("auc", "AUC", "higher", "proba", {CLASSES: f"{_HERE}.auc"}, per_row=False),
    _built_in("balanced_accuracy", "Balanced accuracy", "higher", "predict",
              {CLASSES: f"{_HERE}.balanced_accuracy"}, per_row=False),
    _built_in("macro_f1", "Macro F1", "higher", "predict",
              {CLASSES: f"{_HERE}.macro_f1"}, per_row=False),
    _built_in("tau", "Kendall's tau", "higher", "predict", {RANKINGS: "metrics.kendall_tau"}),
    _built_in("tau_x", "Tie-aware tau", "higher", "predict", {RANKINGS: "metrics.tau_x"}),
    _built_in("spearman", "Spearman's rho", "higher", "predict",
              {RANKINGS: "metrics.spearman_rho"}),
    _built_in("ndcg", "NDCG", "higher", "predict", {RANKINGS: f"{_HERE}.ndcg"}),
    _built_in("regret", "Regret", "lower", "predict", {RANKINGS: f"{_HERE}.regret"}, truth="costs"),
    _built_in("truth_error", "Squared error from the true p", "lower", "proba",
              dict.fromkeys((CLASSES, RANKINGS), f"{_HERE}.truth_error"), truth="truth"),
]
# fmt: on
_OTHER_COLUMNS = re.compile(
    r"dataset|method|repeat|fold|missing|train_rows|status|message|converged|chosen|predictions"
    r"|environment|model_bytes|n_train|n_test|(fit|predict)(_cpu)?_seconds|baseline_.*"
)
_TOP_K = re.compile(r"top_([1-9]\d*)_accuracy")


def metrics_of(study: Mapping[str, Any]) -> dict[str, Metric]:
    """Every metric that the scores of a study with this entry may hold."""
    metrics = {metric.name: metric for metric in _BUILT_IN}
    for name in _named(study):
        if match := _TOP_K.fullmatch(name):
            title, params = f"Top-{match[1]} accuracy", {"k": int(match[1])}
            functions = {CLASSES: f"{_HERE}.top_k_accuracy"}
            metrics[name] = _built_in(name, title, "higher", "proba", functions, params=params)
    return metrics | {name: _own(name, entry) for name, entry in study.get("metrics", {}).items()}


def deciding_metric(study: Mapping[str, Any], task: str) -> Metric:
    """The metric behind a study's ranks, tests, figures and tuning on data of this task."""
    known = metrics_of(study)
    named = (known[name] for name in _named(study) if task in known[name].tasks)
    return next(named, known[DEFAULT_METRICS[task]])


def check_choice(study: Mapping[str, Any], tasks: set[str]) -> None:
    """Refuse a `metric` that is unknown, or that would decide nothing."""
    known = metrics_of(study)
    for name in _named(study):
        if name not in known:
            hint = nearest(name, [*known, "top_3_accuracy"])
            raise InputError(f"there is no metric {name!r}. {hint}")
    deciding = {deciding_metric(study, task).name for task in tasks}
    for name in _named(study):
        if not tasks & set(known[name].tasks):
            task = known[name].tasks[0]
            raise InputError(f"{name!r} is a {task} metric, but the study has no {task} data.")
        if name not in deciding:
            raise InputError(
                f"`metric` takes one name for each task, and another comes before {name!r}. "
                "Every metric is scored, whether it decides or not."
            )


def checked_entry(name: str, entry: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A user's metric with its task and its `folder`. Its name becomes a column of the scores."""
    if name in metrics_of({}):
        raise InputError("it is built in. Leave the entry out, or choose another name.")
    if _OTHER_COLUMNS.fullmatch(name):
        raise InputError(f"the scores have a column {name!r} already. Choose another name.")
    if "file" in entry:
        require_file(folder / entry["file"])
    if entry["needs"] == "positive":
        entry = {"task": CLASSES} | entry
        if entry["task"] != CLASSES:
            raise InputError("`needs: positive` is for two classes.")
    return entry | {"folder": str(folder)}


def check_metrics(metrics: Iterable[Metric]) -> None:
    """Find misspelt modules, functions and parameters among the user's metrics."""
    for metric in (metric for metric in metrics if metric.folder):
        try:
            inspect.signature(metric.load(metric.tasks[0], cases=[])).bind("truth", "prediction")
        except InputError as error:
            raise InputError(f"metrics.{metric.name}: {error}") from None
        except (Exception, SystemExit) as error:
            raise InputError(
                f"metrics.{metric.name}: it cannot be called as function(truth, prediction, "
                f"**params). {type(error).__name__}: {error.__cause__ or error}"
            ) from None


def _named(study: Mapping[str, Any]) -> list[str]:
    names = study.get("metric", [])
    return [names] if isinstance(names, str) else names


def _own(name: str, entry: Mapping[str, Any]) -> Metric:
    folder = Path(entry["folder"])
    return Metric(
        name,
        entry.get("title", name),
        entry["better"],
        entry["needs"],
        dict.fromkeys([entry["task"]] if "task" in entry else DEFAULT_METRICS, entry["function"]),
        params=entry.get("params", {}),
        folder=folder,
        file=folder / entry["file"] if "file" in entry else None,
    )
