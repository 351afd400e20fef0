# download_file -> read_dataset -> split_dataset -> fit_folds -> score_folds
#               -> aggregate_scores -> write_report -> check_study
#
# Each study in config.yaml is a target, and `paper` is the default. See docs/pipeline.md.

from snakemake.utils import min_version

min_version("9.27")

from pelara.pipeline import jobs, session
from pelara.study.digests import digest
from pelara.study.names import path_name
from pelara.study.plan import DOWNLOADS, RESULTS, STORE
from pelara.study.versions import code_digest, report_digest

plan = session.make_plan(workflow, config)

# Stored files have a digest of their sources in their path, so their age does not matter.
DATASET = f"{STORE}/{{dataset}}/{{version}}"


report: "workflow/report/workflow.rst"


include: "workflow/rules/data.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/targets.smk"


onstart:
    session.begin(workflow, plan)
