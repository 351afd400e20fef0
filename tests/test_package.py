"""What `import pelara` gives to users, type checkers and containers."""

import ast
import inspect
import os
import subprocess
import sys
from pathlib import Path

import pytest

import pelara

PACKAGE = Path(pelara.__file__).parent


def test_type_checkers_see_what_is_loaded_on_first_use():
    imports = ast.parse((PACKAGE / "__init__.pyi").read_text()).body
    assert {name.asname: each.module for each in imports for name in each.names} == pelara._HOMES


@pytest.mark.parametrize("name", pelara.__all__)
def test_every_estimator_has_an_example_and_explains_its_methods(name):
    estimator = getattr(pelara, name)
    assert ">>>" in estimator.__doc__
    assert f"- {name}\n" in (Path(__file__).parents[1] / "docs" / "reference.md").read_text()
    methods = [
        method
        for key, method in inspect.getmembers(estimator, inspect.isfunction)
        if method.__module__.startswith("pelara") and not key.startswith("_")
    ]
    assert methods
    assert [method.__name__ for method in methods if not inspect.getdoc(method)] == []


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
