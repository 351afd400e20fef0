rule fit_folds:
    """One method on `folds_per_job` folds of one data set, each fold in a process of its own."""
    input:
        session.data_and_splits,
    output:
        directory(f"{DATASET}/fits/{{method,[^/]+}}/{{condition,[^/]+}}/{{batch}}"),
    log:
        f"{DATASET}/fits/{{method}}/{{condition}}/{{batch}}.log",
    wildcard_constraints:
        batch=BATCH,
    conda:
        session.conda
    threads: lambda wildcards: plan.fit_job(wildcards).method.threads
    run:
        # Only shell() runs in the job's conda environment. Have it print that environment.
        activated = shell("printf '\\0'; env -0", read=True) if conda_env else ""
        session.fit(wildcards, input, output, log, threads, resources, activated)


session.provide_for_methods()


rule score_folds:
    input:
        data=f"{DATASET}/data.parquet",
        batches=lambda wildcards: folders_of(plan.scored(wildcards)),
        # Were the splits reached only through ancient(), Snakemake would skip every job after one
        # that it redoes, and report success.
        splits=lambda wildcards: plan.splits(fit.fold for fit in plan.scored(wildcards)),
        records=local(session.start_of_records),
    output:
        scores=f"{DATASET}/scores/{{study}}.parquet",
    log:
        f"{DATASET}/scores/{{study}}.log",
    params:
        version=lambda wildcards: versions.scoring_version(plan.study(wildcards.study).entry),
        # The same batches may hold more folds than are scored.
        folds=lambda wildcards: digest(plan.scored(wildcards)),
    run:
        session.score(wildcards, input, output, log)
