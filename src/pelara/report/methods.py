"""What the report calls a method, and how a section finds the methods that it is about."""

from dataclasses import replace
from typing import Any

import pelara
from pelara.study.evaluation.results import StudyResults


def with_titles(results: StudyResults) -> StudyResults:
    """The same results with each method under its display title. Its entry gains its `id`."""
    titles = {key: entry.get("title") or key for key, entry in results.methods.items()}
    ids = {title: key for key, title in titles.items()}
    return replace(
        results,
        study=results.study | {"control": titles.get(results.study.get("control", ""))},
        methods={titles[key]: entry | {"id": key} for key, entry in results.methods.items()},
        scores=results.scores.assign(method=results.scores["method"].map(titles)),
        predictions=lambda dataset, method, missing=0: results.predictions(
            dataset, ids[method], missing
        ),
        companion=results.companion and with_titles(results.companion),
    )


def find(results: StudyResults, estimator: str, **params: Any) -> str | None:
    """The first method that is this estimator of pelara's, with these parameters in effect."""
    for name, entry in results.methods.items():
        module, _, class_name = entry.get("estimator", "").rpartition(".")
        if module.partition(".")[0] == "pelara" and class_name == estimator:
            defaults = getattr(pelara, estimator)().get_params() if params else {}
            if params.items() <= (defaults | entry.get("params", {})).items():
                return name
    return None


def variants(results: StudyResults, method: str) -> dict[str, str]:
    """The variants of a method, each with its key under `variants`."""
    ids = {name: entry.get("id", name) for name, entry in results.methods.items()}
    prefix = f"{ids[method]}/"
    return {name: key.removeprefix(prefix) for name, key in ids.items() if key.startswith(prefix)}
