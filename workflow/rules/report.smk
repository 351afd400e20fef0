rule save_other_release:
    """Snakemake deletes a job's outputs before it starts, so saving them takes a job before it."""
    output:
        temp(touch(f"{SAVED}/{{study}}.release")),
    log:
        f"{STORE}/_logs/{{study}}/release.log",
    localrule: True
    run:
        session.save(wildcards.study, own_files.copy_other_release, messages.COPIED)


rule aggregate_scores:
    input:
        scores=lambda wildcards: plan.scores(plan.study(wildcards.study)),
        saved=f"{SAVED}/{{study}}.release",
        records=local(session.start_of_records),
    output:
        scores="results/{study,[^/]+}/scores.parquet",
        description="results/{study}/study.json",
    log:
        f"{STORE}/_logs/{{study}}/aggregate.log",
    params:
        version=lambda wildcards: versions.results_version(
            plan.describe(plan.study(wildcards.study))
        ),
    run:
        session.aggregate(wildcards.study, input.scores, output.scores, log)


rule save_own_files:
    """Moves the tables and figures that the user added or edited out of the way."""
    input:
        lambda wildcards: plan.results(wildcards.study, "study.json"),
    output:
        temp(touch(f"{SAVED}/{{study}}.own")),
    log:
        f"{STORE}/_logs/{{study}}/own.log",
    localrule: True
    run:
        session.save(wildcards.study, own_files.move_own_files, messages.MOVED)


rule write_report:
    input:
        results=lambda wildcards: plan.results(wildcards.study, "scores.parquet", "study.json"),
        predictions=lambda wildcards: plan.stored(wildcards.study),
        saved=f"{SAVED}/{{study}}.own",
    output:
        page=report(
            "results/{study,[^/]+}/report.html",
            caption="../report/page.rst",
            category="{study}",
        ),
        tables=report(
            directory("results/{study}/tables"),
            patterns=["{name}.csv"],
            caption="../report/table.rst",
            category="{study}",
            subcategory="Tables",
        ),
        figures=report(
            directory("results/{study}/figures"),
            patterns=["{name}.png"],
            caption="../report/figure.rst",
            category="{study}",
            subcategory="Figures",
        ),
        record=f"results/{{study}}/{own_files.RECORD}",
    log:
        f"{STORE}/_logs/{{study}}/report.log",
    params:
        version=lambda wildcards: versions.report_digest(),
    run:
        session.report(output.page, log)


rule check_study:
    """Fails if a fold did, but only after the report on the other folds has been written."""
    input:
        page="results/{study}/report.html",
        tables="results/{study}/tables",
        descriptions=lambda wildcards: plan.results(wildcards.study, "study.json"),
    output:
        touch("results/{study,[^/]+}/.complete"),
    log:
        f"{STORE}/_logs/{{study}}/check.log",
    retries: 0
    localrule: True
    run:
        session.conclude(wildcards.study, input.descriptions)
