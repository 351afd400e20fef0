# The built-in methods and studies; the data sets are in workflow/datasets.yaml.
# Add your own in a file of your own, given with --configfile. docs/config.md explains the keys.

methods:
  # Class probabilities: the four methods of Cheng and Hüllermeier (2012).
  pelara:
    estimator: pelara.PlackettLuceClassifier
    task: classification
    citation: &pelara >-
      W. Cheng and E. Hüllermeier (2012). Probability estimation for multi-class classification
      based on label ranking. ECML PKDD.
    variants:
      isotonic:
        estimator: pelara.CalibratedClassifier
        params:
          method: isotonic
          estimator: &fixed-pelara {estimator: pelara.PlackettLuceClassifier, params: {C: 100}}
      temperature:
        estimator: pelara.CalibratedClassifier
        params: {method: temperature, estimator: *fixed-pelara}
  pc:
    estimator: pelara.PairwiseCouplingClassifier
    task: classification
    params: {coupling: wu-lin-weng}
    citation: >-
      T.-F. Wu, C.-J. Lin and R. C. Weng (2004). Probability estimates for multi-class
      classification by pairwise coupling. JMLR 5.
    variants:
      isotonic:
        estimator: pelara.CalibratedClassifier
        params:
          method: isotonic
          estimator: &fixed-pc
            estimator: pelara.PairwiseCouplingClassifier
            params: {C: 100, coupling: wu-lin-weng}
      temperature:
        estimator: pelara.CalibratedClassifier
        params: {method: temperature, estimator: *fixed-pc}
  pc-ht:
    estimator: pelara.PairwiseCouplingClassifier
    task: classification
    params: {coupling: hastie-tibshirani}
    citation: >-
      T. Hastie and R. Tibshirani (1998). Classification by pairwise coupling. The Annals of
      Statistics 26(2).
    variants:
      isotonic:
        estimator: pelara.CalibratedClassifier
        params:
          method: isotonic
          estimator: &fixed-pc-ht
            estimator: pelara.PairwiseCouplingClassifier
            params: {C: 100, coupling: hastie-tibshirani}
      temperature:
        estimator: pelara.CalibratedClassifier
        params: {method: temperature, estimator: *fixed-pc-ht}
  ovr:
    estimator: pelara.OneVsRestLogisticClassifier
    task: classification
    variants:
      isotonic:
        estimator: pelara.CalibratedClassifier
        params:
          method: isotonic
          estimator: &fixed-ovr {estimator: pelara.OneVsRestLogisticClassifier, params: {C: 100}}
      temperature:
        estimator: pelara.CalibratedClassifier
        params: {method: temperature, estimator: *fixed-ovr}
  auto:
    estimator: pelara.AutoClassifier
    features: raw
    task: classification

  # Peers from scikit-learn, at their defaults.
  hist-boosting:
    estimator: sklearn.ensemble.HistGradientBoostingClassifier
    task: classification
  random-forest:
    estimator: sklearn.ensemble.RandomForestClassifier
    task: classification
  mlp:
    estimator: sklearn.neural_network.MLPClassifier
    task: classification
    params: {max_iter: 10000} # so that it stops by its own test of convergence
  svc:
    estimator: sklearn.calibration.CalibratedClassifierCV
    task: classification
    params:
      estimator: {estimator: sklearn.svm.SVC}

  # What people would otherwise use on a raw table.
  catboost:
    estimator: catboost.CatBoostClassifier
    title: CatBoost
    task: classification
    features: raw
    params: {verbose: false}
  bagged-lightgbm:
    estimator: pelara.study.rivals.bagged_lightgbm.BaggedLightGBM
    title: Bagged LightGBM
    task: classification
    features: raw
  autogluon:
    command: python workflow/rivals/fit_autogluon.py {train} {test} {predictions} {threads}
    title: AutoGluon
    task: classification
    features: raw
    files: [workflow/rivals/fit_autogluon.py]
    conda: workflow/rivals/autogluon.yaml
    max_folds: 1 # a fit takes minutes

  # Long tables of choices, races and votes.
  item-pl:
    estimator: pelara.study.rivals.item_models.ItemPlackettLuce
    task: items
  item-boosting:
    estimator: pelara.study.rivals.item_models.ItemBoosting
    task: items
    features: raw

  # Label ranking.
  lin-pl:
    estimator: pelara.PlackettLuceRanker
    task: ranking
    citation: *pelara
  lr-gmm:
    estimator: pelara.GaussianMixtureRanker
    task: ranking
    citation: >-
      A reconstruction of Y. Zhou, Y. Liu, X.-Z. Gao and G. Qiu (2014). A label ranking method
      based on Gaussian mixture model. Knowledge-Based Systems 72.
    variants:
      init-k-means++: {params: {init: k-means++}}
      init-seed-1: {params: {random_state: 1}}
      init-seed-2: {params: {random_state: 2}}
      width-0.25: {params: {feature_width: 0.25}}
      width-0.5: {params: {feature_width: 0.5}}
      width-1: {params: {feature_width: 1}}
      width-2: {params: {feature_width: 2}}
      width-4: {params: {feature_width: 4}}
      clusterer-ward: {params: {clusterer: ward}}
      clusterer-bisecting: {params: {clusterer: bisecting-k-means}}
      clusterer-features-only: {params: {ranking_weight: 0}}
      clusterer-unrefined: {params: {max_steps: 0}}
  rpc:
    estimator: pelara.PairwiseRanker
    task: ranking
    citation: >-
      E. Hüllermeier, J. Fürnkranz, W. Cheng and K. Brinker (2008). Label ranking by learning
      pairwise preferences. Artificial Intelligence 172.
  ib-pl:
    estimator: pelara.NeighborsRanker
    task: ranking
    params: {model: plackett-luce}
    citation: >-
      W. Cheng, K. Dembczyński and E. Hüllermeier (2010). Label ranking methods based on the
      Plackett-Luce model. ICML.
  ib-m:
    estimator: pelara.NeighborsRanker
    task: ranking
    params: {model: mallows}
    citation: >-
      W. Cheng, J. Hühn and E. Hüllermeier (2009). Decision tree and instance-based learning for
      label ranking. ICML.
  auto-rank:
    estimator: pelara.AutoRanker
    features: raw
    task: ranking

  # One linear Plackett-Luce model, shown more or less of each training ranking.
  pl:
    estimator: pelara.PlackettLuceRanker
    task: ranking
    citation: *pelara
    variants:
      class: {estimator: pelara.PlackettLuceClassifier, supervision: class}
      top-2: {supervision: top-2}
      top-3: {supervision: top-3}
      full: {supervision: full}
      deleted: {supervision: deleted}
      pair: {supervision: pair}
      candidates: {estimator: pelara.PlackettLuceClassifier, supervision: candidates}

studies:
  quick:
    title: A first look, on data that needs no download
    datasets:
      - embedded-iris
      - embedded-wine
      - embedded-digits
      - embedded-iris-ranking
      - embedded-diabetes-ranking
      - embedded-trips-items
    methods: [pelara, pc, pc-ht, ovr, lin-pl, lr-gmm, rpc, ib-pl, ib-m, item-pl, item-boosting]
    defaults: &paper-c {pelara: {C: 100}, pc: {C: 100}, pc-ht: {C: 100}, ovr: {C: 100}}
    repeats: 1
    folds: 5
    sections: [simulation]

  paper:
    title: Probability estimation based on label ranking, reproduced
    datasets: &classification
      - iris
      - glass
      - wine
      - vowel
      - vehicle
      - segment
      - dna
      - satimage
      - letter
      - pendigits
      - poker
      - svmguide4
      - svmguide2
      - shuttle
    methods: [pelara, pc, pc-ht, ovr]
    defaults: *paper-c
    repeats: 5
    folds: 10
    sections: [paper, simulation]

  calibration:
    title: The paper's methods, raw and calibrated
    datasets: *classification
    methods: [pelara, pelara/*, pc, pc/*, pc-ht, pc-ht/*, ovr, ovr/*]
    defaults: *paper-c
    repeats: 1
    folds: 10
    folds_per_job: 5
    sections: [calibration]

  records:
    title: The self-tuning classifier against the paper and four peers
    datasets: *classification
    methods: [auto, pelara, hist-boosting, random-forest, mlp, svc]
    repeats: 1
    folds: 10
    seed: 2012
    sections: [records]

  tables:
    title: The self-tuning classifier on raw tables, against boosting and AutoGluon
    datasets:
      [wa_churn, stackoverflow, hotel_rates, ad_data, Sacramento, Wage, HealthInsurance, BEPS,
       yrbss, lending_club, leaf_id_flavia, ames, pd_speech, Caravan, HMDA, diamonds, HI, Chem97]
    subsets:
      Development: # of the recipe of `auto`
        [wa_churn, stackoverflow, hotel_rates, ad_data, Sacramento, Wage, HealthInsurance, BEPS, yrbss]
    methods: [auto, catboost, bagged-lightgbm, autogluon]
    control: auto
    on_failure: drop-dataset
    train_rows: [12000]
    repeats: 1
    folds: 3
    sections: [records]

  items:
    title: Choices, votes and matches
    # Not travel-mode: its costs and times depend on the mode that was chosen, which trees find.
    datasets: [fishing, electricity, llmfao, football]
    methods: [item-pl, item-boosting]
    repeats: 1
    folds: 5

  ranking:
    title: Label ranking from complete and incomplete rankings
    datasets:
      [authorship, bodyfat, calhousing, cpu-small, elevators, fried, glass-ranking, housing,
       iris-ranking, pendigits-ranking, segment-ranking, stock, vehicle-ranking, vowel-ranking,
       wine-ranking, wisconsin, cold, diau, dtt, heat, spo, algae, german2005, german2009]
    methods: [lin-pl, lr-gmm, rpc, ib-pl, ib-m]
    missing: [0, 0.3, 0.6]
    repeats: 5
    folds: 10
    folds_per_job: 10
    companion: sensitivity
    sections: [published-tau, sensitivity, coverage]

  sensitivity:
    title: How LR-GMM depends on its initial centres, widths and clusterer
    datasets: [glass-ranking, housing, iris-ranking, stock, vehicle-ranking, vowel-ranking]
    methods: [lr-gmm, lr-gmm/*]
    repeats: 1
    folds: 10
    folds_per_job: 10
    sections: [sensitivity]

  ranking-records:
    title: The self-tuning ranker against the best published results
    datasets:
      [authorship, bodyfat, calhousing, cpu-small, elevators, fried, glass-ranking, housing,
       iris-ranking, pendigits-ranking, segment-ranking, stock, vehicle-ranking, vowel-ranking,
       wine-ranking, wisconsin, cold, diau, dtt, heat, spo]
    methods: [auto-rank]
    missing: [0, 0.3, 0.6]
    repeats: 1
    folds: 10
    seed: 2012
    sections: [ranking-records]

  supervision:
    title: What richer labels do for probabilities
    # The real sets are those with enough rows for the largest training size.
    datasets:
      [synthetic-plackett-luce, synthetic-mallows, calhousing, cpu-small, elevators, fried,
       pendigits-ranking, segment-ranking, cold, diau, dtt, heat, spo]
    methods: [pl/*]
    train_rows: [25, 100, 400, 1600]
    repeats: 1
    folds: 10
    folds_per_job: 10
    sections: [supervision]
