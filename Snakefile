# download_file -> read_dataset -> split_dataset -> fit_folds -> score_folds
#               -> aggregate_scores -> write_report -> check_study
#
# Each study in config.yaml is a target, and `paper` is the default. See docs/pipeline.md.

from snakemake.utils import min_version

min_version("9.27")

from pelara.pipeline import console, messages, own_files
from pelara.pipeline.session import SAVED, Session
from pelara.study.names import path_name
from pelara.study.planning import versions
from pelara.study.planning.batches import BATCH
from pelara.study.planning.digests import digest
from pelara.study.planning.plan import DOWNLOADS, RESULTS, STORE, folders_of


# A profile's way to set `folds_per_job`. Its `config` would be lost to any --config.
scattergather:
    folds_per_job=0,


session = Session(workflow, config, len(scatter.folds_per_job("{scatteritem}")))
plan = session.plan

# `version` is a digest of the data set.
DATASET = f"{STORE}/{{dataset}}/{{version}}"


report: "workflow/report/workflow.rst"


# Snakemake takes its default target from the first rule of this file, never from an included one.
rule default_study:
    input:
        [f"results/paper/{file}" for file in RESULTS],


include: "workflow/rules/data.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/targets.smk"


# Only speed and early messages depend on this hook.
onstart:
    session.begin()
