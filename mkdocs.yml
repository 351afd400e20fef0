site_name: pelara
strict: true
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: null
            extensions: [.ci/fence_examples.py]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - Start: index.md
  - Worked examples:
      - A paper's experiments: tutorial.md
      - Label ranking: label-ranking.md
      - Choices: choices.md
      - A leaderboard: leaderboard.md
  - How to:
      - Use your own data: own-data.md
      - Add your own method: own-method.md
      - Run other programs: other-programs.md
      - Score a new file: predict.md
      - Use a cluster: cluster.md
  - Models:
      - Kinds of observation: observations.md
      - Self-tuning models: auto.md
      - Linear models: linear.md
      - Items: items.md
      - Rankings: rankings.md
      - LR-GMM: lr-gmm.md
      - Calibration: calibration.md
  - Reference:
      - Pipeline: pipeline.md
      - Config: config.md
      - Data sets: datasets.md
      - Report: report.md
      - API index: api.md
      - Docstrings: reference.md
  - Project:
      - Results: results.md
      - Performance: performance.md
      - Architecture: architecture.md
