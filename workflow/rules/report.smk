rule aggregate_scores:
    input:
        scores=lambda wildcards: list(plan.scores(plan.study(wildcards.study)).values()),
        records=START_OF_RECORDS,
    output:
        scores="results/{study,[^/]+}/scores.parquet",
        description="results/{study}/study.json",
    log:
        f"{STORE}/_logs/{{study}}/aggregate.log",
    params:
        study=lambda wildcards: digest(repr(plan.describe(plan.study(wildcards.study)))),
        code=lambda wildcards: code_digest("pelara.study.aggregate"),
    run:
        jobs.aggregate_scores(plan, wildcards, output.scores, log)


rule write_report:
    input:
        lambda wildcards: plan.evidence(wildcards.study, "scores.parquet", "study.json"),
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
    log:
        f"{STORE}/_logs/{{study}}/report.log",
    params:
        code=lambda wildcards: report_digest(),
    run:
        jobs.write_report(plan, output.page, log)


rule check_study:
    """Fails if a fold did, but only after the report on the other folds has been written."""
    input:
        page="results/{study}/report.html",
        descriptions=lambda wildcards: plan.evidence(wildcards.study, "study.json"),
    output:
        stamp="results/{study,[^/]+}/.complete",
    log:
        f"{STORE}/_logs/{{study}}/check.log",
    localrule: True
    run:
        jobs.check_study(input.descriptions, input.page, output.stamp)
