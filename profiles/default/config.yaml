# Snakemake reads this profile on every run. Its defaults suit long jobs; ours take milliseconds.

# A rule hands its work to a forked process. Without this it would start a whole Snakemake first.
force-use-threads: true
# Every round of scheduling looks at all ready jobs, and by default calls an ILP solver on them.
scheduler: greedy
scheduler-subsample: 16
# Paths hold digests already, so Snakemake need not hash a job's inputs again.
max-checksum-file-size: 0

# After a kill, the same command resumes.
rerun-incomplete: true
