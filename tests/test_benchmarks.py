"""The benchmarks cover the public interface, and their plain peers compute what pelara does."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import pelara

ROOT = Path(__file__).parents[1]
MODULES = [
    "rankings",
    "metrics",
    "distributions.plackett_luce",
    "distributions.mallows",
    "distributions.explicit",
    "coupling",
    "decisions",
    "study.statistics",
    "study.aggregate",
]
# `growth` takes every estimator from `pelara.__all__`, but has no peer.
SOURCE = "\n".join(f.read_text() for f in ROOT.glob("benchmarks/*.py") if f.stem != "growth")
PAGES = "\n".join((ROOT / "docs" / page).read_text() for page in ("api.md", "rankings.md"))


@pytest.fixture
def benchmark(monkeypatch):
    """Import a module of the benchmarks, which are no part of the installed package."""
    monkeypatch.syspath_prepend(ROOT)
    monkeypatch.setattr("benchmarks.harness._SECONDS_PER_CASE", 0)
    return lambda name: import_module(f"benchmarks.{name}")


@pytest.mark.parametrize("name", pelara.__all__)
def test_every_estimator_has_a_benchmark(name):
    assert re.search(rf"(?<![`\"])\b{name}[,(:]", SOURCE)


@pytest.mark.parametrize("path", MODULES)
def test_every_documented_function_has_a_benchmark(path):
    module = import_module(f"pelara.{path}")
    public = getattr(module, "__all__", None) or [
        name
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if function.__module__ == module.__name__ and f"`{name}`" in PAGES
    ]
    prefix = path.rpartition(".")[2]
    assert public
    assert [name for name in public if not re.search(rf"\b{prefix}\.{name}\b", SOURCE)] == []


@pytest.mark.parametrize(
    "job",
    [
        "converters.between_arrays",
        "converters.text_and_pairs",
        "scores.of_probabilities",
        "distributions.of_plackett_luce",
        "distributions.of_mallows",
        "distributions.of_listed_rankings",
        "couplings.couplings",
        "decisions.decide",
        "predictions.of_other_inputs",
        "predictions.of_plackett_luce_ranker",
        "predictions.of_pairwise_ranker",
    ],
)
def test_peers_agree_with_pelara(benchmark, job):
    module, function = job.split(".")
    assert list(getattr(benchmark(module), function)(n_rows=500))


def test_a_peer_with_another_result_is_refused(benchmark):
    with pytest.raises(AssertionError, match="abs differs from identity"):
        benchmark("harness").same_result(abs, (-1,), {"identity": lambda x: x})


def test_a_run_tabulates_its_jobs_and_says_what_it_skipped(benchmark, monkeypatch):
    monkeypatch.delenv("PELARA_MIRROR", raising=False)
    command = benchmark("__main__")
    page = command.run([job for job in command.JOBS if job.key in ("statistics", "fit")], [1, 2])
    assert re.search(r"^\| holm \| NumPy \| [\d.ms /]+ \| [\d.]+x \| [\d.]+x \|", page, re.M)
    assert re.search(r"^Skipped `fit`.*PELARA_MIRROR", page, re.M)


def test_a_failed_job_is_named_and_the_others_still_run(benchmark):
    command, harness = benchmark("__main__"), benchmark("harness")
    broken = harness.Job("broken", "Broken", "", lambda: 1 / 0)
    sound = harness.Job("sound", "Sound", "", lambda: [harness.Case("one", int, {"peer": int})])
    page = command.run([broken, sound], [1])
    assert "FAILED `broken`, Broken: ZeroDivisionError" in page
    assert "| `sound`: Sound |" in page


def test_growth_is_shown_as_a_factor_with_its_memory(benchmark):
    harness = benchmark("harness")
    job = harness.Job("growth", "Growth", "", list, as_cost=True)
    timing = harness.Timing("fit", 9.1, 1.0, "a tenth", our_bytes=84_000, peer_bytes=12_000)
    row = benchmark("tables").items(job, {1: [timing]}).splitlines()[-1]
    assert row == "| fit | a tenth | 9.1 s | 9.1 times | memory 7 times: 0.084 against 0.012 MB |"


def test_a_peer_gets_the_loosest_tolerance_that_is_accurate(benchmark):
    fits = {"converges": lambda tol: tol / 50, "stalls": lambda tol: 0.1}
    found = benchmark("tolerances").loosest_accurate(fits, gap=lambda distance: distance)
    assert found == {"converges": pytest.approx(3e-5)}
