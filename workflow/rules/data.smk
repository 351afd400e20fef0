rule download_file:
    output:
        file=f"{DOWNLOADS}/{{dataset,[^/]+}}/{{version,[0-9a-f]+}}",
    log:
        f"{DOWNLOADS}/{{dataset}}/{{version}}.log",
    priority: 3
    localrule: True
    run:
        jobs.download_file(plan, wildcards, output.file)


rule read_dataset:
    input:
        downloads=lambda wildcards: plan.download(plan.dataset(wildcards.dataset)),
    output:
        data=f"{DATASET}/data.parquet",
    log:
        f"{DATASET}/data.log",
    priority: 2
    run:
        jobs.read_dataset(plan, wildcards, input.downloads, output.data, log)


rule split_dataset:
    input:
        data=f"{DATASET}/data.parquet",
    output:
        splits=f"{DATASET}/splits/k{{folds}}-seed{{seed}}-r{{repeat}}.npy",
    log:
        f"{DATASET}/splits/k{{folds}}-seed{{seed}}-r{{repeat}}.log",
    priority: 1
    run:
        jobs.split_dataset(plan, wildcards, input.data, output.splits, log)
