"""What the Snakemake rules call: workers, jobs and progress."""
