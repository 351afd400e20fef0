rule download_file:
    output:
        file=f"{DOWNLOADS}/{{dataset,[^/]+}}/{{version,[0-9a-f]+}}",
    log:
        f"{DOWNLOADS}/{{dataset}}/{{version}}.log",
    priority: 3
    localrule: True
    run:
        session.download(plan.dataset(wildcards.dataset), output.file)


rule read_dataset:
    """A file of the user's is read like the config: its content is in the `version`."""
    input:
        downloads=lambda wildcards: plan.download(plan.dataset(wildcards.dataset)),
    output:
        data=f"{DATASET}/data.parquet",
    log:
        f"{DATASET}/data.log",
    priority: 2
    run:
        session.read(plan.dataset(wildcards.dataset), input.downloads, output.data, log)


rule split_dataset:
    input:
        data=f"{DATASET}/data.parquet",
    output:
        splits=f"{DATASET}/splits/k{{folds}}-seed{{seed}}-r{{repeat}}.npy",
    log:
        f"{DATASET}/splits/k{{folds}}-seed{{seed}}-r{{repeat}}.log",
    priority: 1
    run:
        session.split(wildcards, input, output, log)
