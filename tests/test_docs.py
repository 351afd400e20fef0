"""Runs the snippets of the README and the manual: each page in order, in an empty folder.

A block whose first line is a comment with a file name is saved under that name, and any other YAML
block as config.yaml. Commands that need the network, a cluster or hours are planned but not run.
A comment `<!-- data: FILE ... -->` names the mirror's files that the reader has downloaded,
and `<!-- needs: MODULE ... -->` the libraries beyond pelara's own.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from zipfile import ZipFile

import pytest

from pelara.study.aggregate import load_results
from pelara.study.config.loading import load_config
from pelara.study.config.yaml_files import read_yaml

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# (Snakefile|[\w-]+\.(py|yaml|R))\n")
FITS_MODELS = re.compile(r"^(snakemake|pelara (run|compare|predict|leaderboard)) ", re.MULTILINE)
# Installing needs the network, and is covered by `make test-install`.
SET_UP = {
    "curl",
    "git",
    "cd",
    "pip",
    "micromamba",
    "conda",
    "source",
    ".",
    "export",
    "apt-get",
    "sudo",
}


def studies_that_run():
    """The studies that need no download, among the built-in ones and those of the page."""
    files = Path().absolute().glob("*.yaml")
    configs = [load_config(ROOT, {}), *(load_config(ROOT, read_yaml(f), [f]) for f in files)]
    return {
        name
        for config in configs
        for name, study in config.studies.items()
        if not any("url" in config.datasets[key] for key in study.datasets)
    }


def runnable(words):
    """What to run for a documented command; nothing for one that only sets things up."""
    while words and re.match(r"[A-Z_]+=", words[0]):
        words = words[1:]
    match [Path(word).name for word in words[:1]] + words[1:]:
        case []:
            return []
        case [program, *_] if program in SET_UP:
            return []
        case ["python" | "python3", "-m", "venv" | "pip", *_]:
            return []
        case ["python", "-m", module, *_] if module.partition(".")[0] == "benchmarks":
            return ["env", f"PYTHONPATH={ROOT}", "python", "-m", module, "--help"]
        case ["python", script, *_] if script.startswith("benchmarks/"):
            return ["python", ROOT / script, "--help"]
        case ["pelara", "compare", source, *_] if "://" in source:
            return []
        case ["make", *targets]:
            return ["make", "--dry-run", "--directory", ROOT, *targets]
        case ["snakemake", *arguments] if not Path("Snakefile").exists():
            command = ["snakemake", "--snakefile", ROOT / "Snakefile"]
            command += [ROOT / a if a.startswith("profiles/") else a for a in arguments]
        case ["snakemake", *_] | ["pelara", "run", *_] as command:
            pass
        case command:
            return command
    is_small = studies_that_run() & set(command) and "--profile" not in command
    return command if is_small else [*command, "--dry-run"]


def run_commands(text):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for line in text.replace("\\\n", " ").replace("&&", "\n").splitlines():
        if command := [*map(str, runnable(shlex.split(line, comments=True)))]:
            environment = os.environ | {"PATH": path}
            run = subprocess.run(command, env=environment, capture_output=True, text=True)
            output = f"{line}\n{run.stdout}{run.stderr}"
            assert run.returncode == 0, output
            check_result(command, output)


def check_result(command, output):
    """An exit code of 0 is not enough: Snakemake also gives it when it finds nothing to do."""
    if command[0] not in ("snakemake", "pelara"):
        return
    options = dict(pairwise(command))
    if "--dry-run" in command:
        assert re.search(r"^\w*(fit_folds|download_file) +[1-9]", output, re.MULTILINE), output
    elif "--report" in options:
        assert any(name.endswith("report.html") for name in ZipFile(options["--report"]).namelist())
    elif command[1] in ("export", "leaderboard", "predict"):
        out = Path(options["--out"])
        tables = [out] if out.is_file() else [*out.rglob("*.csv")]
        assert tables and all(len(table.read_text().splitlines()) > 1 for table in tables)
    else:
        pages = [page for page in Path().rglob("report.html") if str(page) in output]
        assert pages, output
        for page in pages:
            assert set(load_results(page.parent).scores.status) == {"ok"}


def declared(what, page):
    return " ".join(re.findall(rf"<!-- {what}: (.*?) -->", page.read_text())).split()


def case(page):
    """A page that types pelara's commands runs whole studies, and so belongs to a slow suite."""
    is_slow = FITS_MODELS.search(page.read_text())
    return pytest.param(page, id=page.name, marks=[pytest.mark.manual] if is_slow else [])


# The tutorial has a test of its own, which also compiles its page.
@pytest.mark.parametrize("page", [case(page) for page in PAGES if page.stem != "tutorial"])
def test_snippets_run(page, tmp_path, monkeypatch, request):
    for module in declared("needs", page):
        pytest.importorskip(module)
    for file in declared("data", page):
        shutil.copy(request.getfixturevalue("mirror") / file, tmp_path)
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for language, text in BLOCK.findall(page.read_text()):
        named = FILE_NAME.match(text)
        file = tmp_path / (named[1] if named else "config.yaml")
        if named or language == "yaml":
            file.write_text(text.replace("path/to/pelara", str(ROOT)))
            if language == "yaml":
                load_config(ROOT, read_yaml(file), [file])
        elif language == "python":
            exec(compile(text, page.name, "exec"), namespace)
        elif language in ("bash", "sh", "shell"):
            run_commands(text)
        else:
            assert language in ("", "text", "csv", "math", "bibtex"), f"cannot run {language}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_config_reference_names_every_key():
    schema = read_yaml(ROOT / "workflow" / "config.schema.yaml")
    entries = [schema, read_yaml(ROOT / "workflow" / "dataset.schema.yaml")]
    entries += [schema["$defs"][kind] for kind in ("method", "study")]
    text = "".join((ROOT / "docs" / page).read_text() for page in ("config.md", "datasets.md"))
    assert [key for entry in entries for key in entry["properties"] if f"`{key}`" not in text] == []
