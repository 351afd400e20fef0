rule fit_folds:
    """One method on `folds_per_job` folds of one data set, each fold in a process of its own."""
    input:
        lambda wildcards: plan.inputs(plan.batch(wildcards)),
    output:
        receipt=f"{DATASET}/fits/{{batch}}.done",
    log:
        f"{DATASET}/fits/{{batch}}.log",
    params:
        failed_attempts=lambda wildcards: plan.failed_attempts(plan.batch(wildcards)),
    run:
        jobs.fit_folds(plan, wildcards, resources, session.is_forced(workflow, rule), log)


rule score_folds:
    input:
        data=f"{DATASET}/data.parquet",
        receipts=lambda wildcards: [batch.receipt for batch in plan.scored(wildcards)],
        records=START_OF_RECORDS,
    output:
        scores=f"{DATASET}/scores/{{study}}.parquet",
    log:
        f"{DATASET}/scores/{{study}}.log",
    params:
        code=lambda wildcards: code_digest("pelara.study.evaluation.scoring"),
    run:
        jobs.score_folds(plan, wildcards, input.data, output.scores, log)
