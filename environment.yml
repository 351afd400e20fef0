# micromamba create -f environment.yml, from the root of the checkout.
name: pelara
channels:
  - conda-forge
dependencies:
  - python >=3.11,<3.14
  - lightgbm
  - matplotlib-base
  - numba
  - numpy
  - pandas
  - pyarrow
  - scikit-learn
  - scipy
  - pip
  - pip:
      # Brings Snakemake, which conda-forge does not carry, and the small libraries.
      # pyproject.toml holds the lowest versions.
      - --editable .
