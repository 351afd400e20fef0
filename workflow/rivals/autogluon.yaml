channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
  - pip:
      - autogluon.tabular[catboost,fastai,lightgbm,xgboost]==1.6.3
