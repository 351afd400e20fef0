rule download:
    """Fetch every data file and do nothing else, for clusters whose nodes are offline."""
    input:
        [file for name in plan.config.datasets for file in plan.download(name)],
        # OpenML's client fetches as it reads.
        [plan.data(name) for name, entry in plan.config.datasets.items() if "openml_task" in entry],


session.check_study_names()

for study in plan.config.studies:

    rule:
        name:
            study
        input:
            [f"results/{path_name(study)}/{file}" for file in RESULTS],


for study, reason in plan.config.unusable.items():

    rule:
        name:
            study
        localrule: True
        params:
            reason=lambda wildcards, reason=reason: reason,
        run:
            console.fail(f"Error: {params.reason}")
