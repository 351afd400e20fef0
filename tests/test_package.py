"""What `import pelara` gives to users, type checkers and containers."""

import ast
import doctest
import inspect
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pelara
from pelara.study.aggregate import load_results

PACKAGE = Path(pelara.__file__).parent
REPOSITORY = Path(__file__).parents[1]


def reference_page():
    """Yield each class and function that docs/reference.md shows, with its dotted path."""
    page = (REPOSITORY / "docs" / "reference.md").read_text()
    for path, options in re.findall(r"^::: (\S+)\n((?: .*\n)*)", page, re.MULTILINE):
        shown = pkgutil.resolve_name(path)
        if callable(shown):
            yield path, shown
            continue
        functions = inspect.getmembers(shown, inspect.isfunction)
        own = [name for name, each in functions if each.__module__ == path and name[0] != "_"]
        for name in re.findall(r"- (\w+)", options) or getattr(shown, "__all__", own):
            yield f"{path}.{name}", getattr(shown, name)


PUBLIC = dict(reference_page())


def unnamed_arguments(function):
    """An argument is named in backticks or under `Args:`, or bare if it is a single letter."""
    prose = inspect.getdoc(function).partition(">>>")[0]
    mentions = re.findall(r"`\w+`|\b\w\b|^    [\w, ]+:", prose, re.MULTILINE)
    named = {"self", *re.findall(r"\w+", " ".join(mentions))}
    return [name for name in inspect.signature(function).parameters if name not in named]


def test_type_checkers_see_what_is_loaded_on_first_use():
    imports = ast.parse((PACKAGE / "__init__.pyi").read_text()).body
    assert {name.asname: each.module for each in imports for name in each.names} == pelara._HOMES


def test_the_reference_page_has_every_estimator_and_what_the_index_lists():
    listed = {f"pelara.{name}" for name in pelara.__all__}
    index = (REPOSITORY / "docs" / "api.md").read_text()
    for module, holds in re.findall(r"^\| `(pelara\S+)` \|(.*?)\|", index, re.MULTILINE):
        listed |= {module, *(f"{module}.{name}" for name in re.findall(r"`(\w+)`", holds))}
    assert [
        name for name in listed if not any(f"{p}.".startswith(f"{name}.") for p in PUBLIC)
    ] == []


@pytest.mark.parametrize("path", PUBLIC)
def test_every_public_name_has_an_example_and_names_its_arguments(path):
    assert ">>>" in PUBLIC[path].__doc__
    assert unnamed_arguments(PUBLIC[path]) == []


@pytest.mark.parametrize("name", pelara.__all__)
def test_every_method_of_an_estimator_names_its_arguments(name):
    unnamed = {
        key: unnamed_arguments(method)
        for key, method in inspect.getmembers(getattr(pelara, name), inspect.isfunction)
        if method.__module__.startswith("pelara") and not key.startswith("_")
    }
    assert "fit" in unnamed
    assert {key: arguments for key, arguments in unnamed.items() if arguments} == {}


def test_the_example_of_load_results_holds_beside_a_finished_study(tmp_path, monkeypatch):
    (tmp_path / "results").symlink_to(REPOSITORY / "tests" / "study" / "format-1")
    monkeypatch.chdir(tmp_path)
    (example,) = doctest.DocTestParser().get_examples(load_results.__doc__)
    assert f"{eval(example.source)}\n" == example.want


def test_estimators_work_where_no_cache_can_be_written():
    """With this one locator and no NUMBA_CACHE_DIR, numba finds no folder, even for root."""
    environment = os.environ | {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": "",
    }
    code = (
        "from pelara import *; from pelara.metrics import kendall_tau;"
        "print(kendall_tau([[1, 2, 3]], [[3, 2, 1]]))"
    )
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert float(output) == -1
