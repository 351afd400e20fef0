# download_file -> read_dataset -> split_dataset -> fit_folds -> score_folds
#               -> aggregate_scores -> write_report -> check_study
#
# Each study in config.yaml is a target, and `paper` is the default. See docs/pipeline.md.

from snakemake.utils import min_version

min_version("9.27")

from pelara.pipeline import jobs
from pelara.pipeline import session
from pelara.study.planning.digests import digest
from pelara.study.names import path_name
from pelara.study.planning.plan import DOWNLOADS, RESULTS, STORE
from pelara.study.planning.versions import code_digest, report_digest

plan = session.make_plan(workflow, config)
START_OF_RECORDS = session.start_of_records(workflow)

# `version` is a digest of the data set. Inputs must not be marked ancient(): when Snakemake redoes
# an interrupted job, it then skips every job that comes after it, and reports success.
DATASET = f"{STORE}/{{dataset}}/{{version}}"


report: "workflow/report/workflow.rst"


# Snakemake takes its default target from the first rule of this file, never from an included one.
rule default_study:
    input:
        lambda wildcards: [f"results/paper/{file}" for file in RESULTS],


include: "workflow/rules/data.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/targets.smk"


onstart:
    session.begin(workflow, plan)
