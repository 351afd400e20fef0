"""Starting the workflow that the package carries."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import pelara
from pelara.errors import InputError
from pelara.study.config.yaml_files import read_yaml
from pelara.study.names import nearest


def workflow_home() -> Path:
    """The folder of the Snakefile: beside an installed package, else the root of the checkout."""
    package = Path(pelara.__file__).parent
    bundled = package.with_name("pelara_workflow")
    return bundled if bundled.is_dir() else package.parents[1]


def run_study(
    study: str,
    passed_on: Sequence[str],
    configfile: Sequence[Path] = (),
    profile: str | None = None,
    cores: str | None = None,
) -> int:
    """Run Snakemake in this process, and return its exit code."""
    from snakemake.cli import main  # a second of imports that --help can do without

    home = workflow_home()
    arguments = ["--snakefile", str(home / "Snakefile")]
    # Spelled out, since Snakemake would announce the profile with its path.
    arguments += ["--workflow-profile", "none"]
    for option, value in read_yaml(home / "profiles" / "default" / "config.yaml").items():
        arguments.append(f"--{option}" if value is True else f"--{option}={value}")
    if profile:
        shipped = home / "profiles" / profile
        is_shipped = shipped.is_dir() and not Path(profile).exists()
        arguments += ["--profile", str(shipped) if is_shipped else profile]
    if cores or not profile:
        arguments += ["--cores", cores or "all"]
    if files := configfile or list(Path().glob("config.yaml")):
        arguments += ["--configfile", *map(str, files)]
    _check_target(study, [home / "config.yaml", *files])
    try:
        with contextlib.chdir("."):  # returns here afterwards, wherever --directory leads
            main([*arguments, *passed_on, "--", study])
    except SystemExit as end:
        if isinstance(end.code, str):
            raise
        return end.code or 0
    return 0


def _check_target(target: str, configs: list[Path]) -> None:
    sections = [read_yaml(file).get("studies") for file in configs]
    known = [str(name) for studies in sections if isinstance(studies, dict) for name in studies]
    if target not in [*known, "download"] and not target.startswith("results/"):
        raise InputError(f"There is no study {target!r}. {nearest(target, known)}")
