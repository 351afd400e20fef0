"""Fails if Snakemake changes what pipeline/snakemake_internals.py or the console relies on."""

import json

SNAKEFILE = """
module inner:
    snakefile: "inner/Snakefile"
    prefix: "there"
use rule * from inner as inner_*
"""
INNER = """
import json, logging
from pathlib import Path
from snakemake.logging import logger
from pelara.pipeline.snakemake_internals import Internals

internals, events = Internals(workflow), {}
stale = Path(".snakemake/locks/0.output.lock")
stale.parent.mkdir(parents=True)
stale.write_text("there/out/a\\n")
internals.clear_stale_locks("out")
internals.default_conda_prefix(Path("environments"))
logger.addFilter(lambda r: events.setdefault(str(getattr(r, "event", "")), r.__dict__) or True)
declared = {"a": {"mem": "2GB", "gpu": 1}, "b": {}}

rule work:
    output: "out/{name}"
    run:
        assert workflow.scheduler.job_rate_limiter
        internals.use_conda()
        methods = [method.name for method in workflow.deployment_settings.deployment_method]
        workflow.deployment_settings.deployment_method = set()
        started, jobs = events["job_info"], internals.jobs_to_run("work")
        Path(output[0]).write_text(json.dumps({
            "resources": [resources.mem_mb, resources.get("gpu")],
            "jobs": {key: (names, str(file)) for key, (names, file) in jobs.items()},
            "locked": [file.read_text().split() for file in stale.parent.glob("*.output.lock")],
            "deployment": methods,
            "started": [started["rule_name"], list(started["wildcards"]), "jobid" in started],
            "first": str(started["jobid"]),
            "finished": "job_id" in events.get("job_finished", {}),
            "place": [internals.is_module, internals.is_main_process, internals.locate("x")],
            "options": [internals.is_dry_run, internals.is_verbose, internals.command_line_config],
            "files": [str(file) for file in (internals.home, *internals.configfiles)],
            "rules": [internals.has_rule("work"), internals.has_rule("rest")],
        }))

internals.override_resources("work", [*declared.values()], lambda names: declared[names.name])
"""


def test_snakemake_still_works_as_we_assume(project):
    (project.folder / "inner").mkdir()
    files = {"Snakefile": SNAKEFILE, "inner/Snakefile": INNER, "own.yaml": "a: 1"}
    for name, text in files.items():
        (project.folder / name).write_text(text)
    options = [
        "--cores",
        "1",
        "--force-use-threads",
        "--scheduler",
        "greedy",
        "--configfile",
        "own.yaml",
    ]
    options += ["--set-resources", "inner_work:mem_mb=7*attempt", "--config", "key=2"]
    project.run("snakemake", "there/out/a", "there/out/b", *options)

    a, b = (json.loads((project.folder / "there/out" / name).read_text()) for name in "ab")
    assert [a.pop("resources"), b.pop("resources")] == [[2000, 1], [7, None]]
    assert [{"name": "a"}, "there/out/a"] in a["jobs"].values()
    first, name = (b, "b") if a["finished"] else (a, "a")
    assert first["jobs"][first["first"]][0] == {"name": name}
    assert a.pop("finished") != b["finished"]
    del a["jobs"], a["first"]
    assert [sorted(files) for files in a.pop("locked")] == [["there/out/a", "there/out/b"]]
    assert (project.folder / "environments").is_dir()
    assert a == {
        "deployment": ["CONDA"],
        "started": ["inner_work", ["name"], True],
        "place": [True, True, "there/x"],
        "options": [False, False, {"key": 2}],
        "files": [str(project.folder / name) for name in ("inner", "own.yaml")],
        "rules": [True, False],
    }
