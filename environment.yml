# micromamba create -f environment.yml, from the root of the checkout.
name: pelara
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.11,<3.14
  - matplotlib-base >=3.10
  - numba >=0.61
  - numpy >=2.0
  - pandas >=2.2
  - pyarrow >=17
  - scikit-learn >=1.8
  - scipy >=1.15
  - pip
  - pip:
      # Brings Snakemake, which conda-forge does not carry, and the small libraries.
      - --editable .
