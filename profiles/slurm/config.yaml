# snakemake STUDY --profile profiles/slurm. See docs/cluster.md.
executor: slurm
jobs: 100
max-jobs-per-timespan: 10/1s
latency-wait: 60

# A submission fits up to 50 folds of one method on one data set, one after the other.
set-scatter:
  - folds_per_job=50

# Finished folds are kept, so a job that ran out of time goes on where it stopped.
keep-going: true
retries: 3

# Minutes and megabytes. Every job loads the libraries; a data set needs a few copies of itself.
default-resources:
  runtime: 15
  mem_mb: 1500 * attempt
set-resources:
  read_dataset:
    runtime: 30
    mem_mb: 4000 * attempt
  split_dataset:
    mem_mb: (1500 + 3 * input.size_mb) * attempt
  fit_folds:
    # The fourth attempt fits nothing. It records the unfinished folds as failed, for the report.
    give_up: int(attempt > 3)
    runtime: 120 * attempt if attempt <= 3 else 15
    mem_mb: (2000 + 6 * input.size_mb) * attempt if attempt <= 3 else 1500
  score_folds:
    mem_mb: (1500 + 3 * input.size_mb) * attempt
  write_report:
    runtime: 30
    mem_mb: 4000 * attempt
