# The built-in data sets. docs/datasets.md explains the keys.
datasets:
  # Class labels: the 14 sets of Cheng and Hüllermeier (2012), Table 2. Each second URL is a
  # copy of the same bytes, pinned to a commit.
  iris:
    url:
      - https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/iris.scale
      - https://raw.githubusercontent.com/innerlee/CTMCEnsemble.jl/d7e67126e473c11bd203fc27886dd4e67694577e/test/data/iris.scale
    sha256: c03bd66fd6c48fb954d237fa0bf808ace2b9e0149bcba5fd1058d80fc117f92a
    mirror_name: classification/iris.scale
    format: libsvm
    citation: &libsvm >-
      LIBSVM data collection (csie.ntu.edu.tw/~cjlin/libsvmtools/datasets), which names the source
      of each data set
  glass:
    url:
      - https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/glass.scale
      - https://raw.githubusercontent.com/innerlee/CTMCEnsemble.jl/d7e67126e473c11bd203fc27886dd4e67694577e/test/data/glass.scale
    sha256: 7c847cf67bc3dceda40890c37044cc569b2603c2ca4508e01faeaa0d521e52e5
    mirror_name: classification/glass.scale
    format: libsvm
    citation: *libsvm
  wine:
    url:
      - https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/wine.scale
      - https://raw.githubusercontent.com/innerlee/CTMCEnsemble.jl/d7e67126e473c11bd203fc27886dd4e67694577e/test/data/wine.scale
    sha256: 36c20cc5a687694cce444e01c0cc6d2957ab73fbdea7ba33aae414f86183e927
    mirror_name: classification/wine.scale
    format: libsvm
    citation: *libsvm
  vowel:
    url:
      - https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/vowel.scale
      - https://raw.githubusercontent.com/innerlee/CTMCEnsemble.jl/d7e67126e473c11bd203fc27886dd4e67694577e/test/data/vowel.scale
    sha256: 89ecbd4590cabc23b001cbd2d90128efe3c8ad02540ce1a08ef367b98d765585
    mirror_name: classification/vowel.scale
    format: libsvm
    citation: *libsvm
  vehicle:
    url:
      - https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/vehicle.scale
      - https://raw.githubusercontent.com/innerlee/CTMCEnsemble.jl/d7e67126e473c11bd203fc27886dd4e67694577e/test/data/vehicle.scale
    sha256: f5bcfc5545c0f674b372e8dc3e41752efa287d4e04cb920150c51cd9c3df7b86
    mirror_name: classification/vehicle.scale
    format: libsvm
    citation: *libsvm
  segment:
    url:
      - https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/segment.scale
      - https://raw.githubusercontent.com/innerlee/CTMCEnsemble.jl/d7e67126e473c11bd203fc27886dd4e67694577e/test/data/segment.scale
    sha256: 7c25c4529b8c84d047bc546e1e1f9a3f671c36d77f5469fb845b6e4a15bdd629
    mirror_name: classification/segment.scale
    format: libsvm
    citation: *libsvm
  dna:
    url:
      - https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/dna.scale
      - https://raw.githubusercontent.com/innerlee/CTMCEnsemble.jl/d7e67126e473c11bd203fc27886dd4e67694577e/test/data/dna.scale
    sha256: 03d39477c5e48415e9cd18e006efc8f7a3b5c3deaee8289a72511c35070e3cfe
    mirror_name: classification/dna.scale
    format: libsvm
    citation: *libsvm
  satimage:
    url:
      - https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/satimage.scale
      - https://raw.githubusercontent.com/innerlee/CTMCEnsemble.jl/d7e67126e473c11bd203fc27886dd4e67694577e/test/data/satimage.scale
    sha256: b7150252d3117712588d9d5dfeb1a409234340313a93b458f66449a2678d5542
    mirror_name: classification/satimage.scale
    format: libsvm
    citation: *libsvm
  letter:
    url:
      - https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/letter.scale
      - https://raw.githubusercontent.com/innerlee/CTMCEnsemble.jl/d7e67126e473c11bd203fc27886dd4e67694577e/test/data/letter.scale
    sha256: ce2c7df15cc5742dc4382d59079181c97c21e0beaa0af53c84cc5745c69f1020
    mirror_name: classification/letter.scale
    format: libsvm
    citation: *libsvm
  pendigits:
    url:
      - https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/pendigits
      - https://raw.githubusercontent.com/baowj-678/Machine-Learning/7880388edd7ada9dcea2ba60fa0c7e27202b6d42/LibSVM/dataset/pendigits/pendigits
    sha256: 6e8a2f318a24d97d26a9c381642621dc955fed73ec44c4d417bd7afbb47ed67c
    mirror_name: classification/pendigits
    format: libsvm
    citation: *libsvm
  poker:
    url: https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/poker.bz2
    sha256: 1fb552c08a22d66a760d75af2e829eac2d3d859bef2bd6bac480c0f463be259d
    mirror_name: classification/poker.bz2
    format: libsvm
    citation: *libsvm
  svmguide4:
    url:
      - https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/svmguide4
      - https://raw.githubusercontent.com/nicolaspanel/node-svm/4575624d43ac733f41a6e68b60ba6fcce193dbf6/examples/datasets/svmguide4.ds
    sha256: 7dc2209e8453447c39b58ffc8c1f0ce1aaa8b29caa13c6871eb4a6ec3838212f
    mirror_name: classification/svmguide4
    format: libsvm
    citation: *libsvm
  svmguide2:
    url:
      - https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/svmguide2
      - https://raw.githubusercontent.com/nicolaspanel/node-svm/4575624d43ac733f41a6e68b60ba6fcce193dbf6/examples/datasets/svmguide2.ds
    sha256: 31087ba93efedc3604187e306f2c9f819f3dc10502c1eb5f92a5736a3edd1523
    mirror_name: classification/svmguide2
    format: libsvm
    citation: *libsvm
  shuttle:
    url:
      - https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/shuttle.scale
      - https://raw.githubusercontent.com/innerlee/CTMCEnsemble.jl/d7e67126e473c11bd203fc27886dd4e67694577e/test/data/shuttle.scale
    sha256: f9f8ba4159949a451d11f625085c92065e72cce657e7df0633de3aa45ecbc9ba
    mirror_name: classification/shuttle.scale
    format: libsvm
    citation: *libsvm

  # Rankings as positions: column j holds the position of label j.
  authorship:
    url: https://raw.githubusercontent.com/alfaro96/scikit-lr/46702a8d7c48ca09987e912421458853e722b160/sklr/datasets/data/label_ranking/ranks/authorship.csv
    sha256: 11f0585d63eec9f4dbcf7770633fb21b5cdb1fa766c8cb03783fdd383599e5e4
    mirror_name: ranking/authorship.csv
    ranking: [L1, L2, L3, L4]
    encoding: positions
    citation: &benchmarks >-
      Label ranking benchmarks of Cheng, Hühn and Hüllermeier (2009), as distributed with
      scikit-lr (github.com/alfaro96/scikit-lr)
  bodyfat:
    url: https://raw.githubusercontent.com/alfaro96/scikit-lr/46702a8d7c48ca09987e912421458853e722b160/sklr/datasets/data/label_ranking/ranks/bodyfat.csv
    sha256: 46cbe82a100da0d3754828e96cbf0319ff7e5c155194f2890a6735bb29a30dbb
    mirror_name: ranking/bodyfat.csv
    ranking: [L1, L2, L3, L4, L5, L6, L7]
    encoding: positions
    citation: *benchmarks
  calhousing:
    url: https://raw.githubusercontent.com/alfaro96/scikit-lr/46702a8d7c48ca09987e912421458853e722b160/sklr/datasets/data/label_ranking/ranks/calhousing.csv
    sha256: ba573850a507c87007f8b0f449570fc5948eb3332c19cfc399ca57030eb8998a
    mirror_name: ranking/calhousing.csv
    ranking: [L1, L2, L3, L4]
    encoding: positions
    citation: *benchmarks
  cpu-small:
    url: https://raw.githubusercontent.com/alfaro96/scikit-lr/46702a8d7c48ca09987e912421458853e722b160/sklr/datasets/data/label_ranking/ranks/cpu.csv
    sha256: 5f6cd43e967b7b2f57ad80e0108c04b21e795ae3b1ee8812019f921ec5e217c7
    mirror_name: ranking/cpu.csv
    ranking: [L1, L2, L3, L4, L5]
    encoding: positions
    citation: *benchmarks
  elevators:
    url: https://raw.githubusercontent.com/alfaro96/scikit-lr/46702a8d7c48ca09987e912421458853e722b160/sklr/datasets/data/label_ranking/ranks/elevators.csv
    sha256: 0df5945a4aa525051e3f727a70374f436161a54b91a26d66d18f7869089a1ada
    mirror_name: ranking/elevators.csv
    ranking: [L1, L2, L3, L4, L5, L6, L7, L8, L9]
    encoding: positions
    citation: *benchmarks
  fried:
    url: https://raw.githubusercontent.com/alfaro96/scikit-lr/46702a8d7c48ca09987e912421458853e722b160/sklr/datasets/data/label_ranking/ranks/fried.csv
    sha256: c7d0dcf1020822f3613939b8966ae69bf3ecce5b3878c055d79d4c47efdb2da6
    mirror_name: ranking/fried.csv
    ranking: [L1, L2, L3, L4, L5]
    encoding: positions
    citation: *benchmarks
  glass-ranking:
    title: glass
    url: https://raw.githubusercontent.com/alfaro96/scikit-lr/46702a8d7c48ca09987e912421458853e722b160/sklr/datasets/data/label_ranking/ranks/glass.csv
    sha256: f34634f30dc168f95cd5a578fce2ecfd6e940ce8c9478dabe88e2f54f9ab1101
    mirror_name: ranking/glass.csv
    ranking: [L1, L2, L3, L4, L5, L6]
    encoding: positions
    citation: *benchmarks
  housing:
    url: https://raw.githubusercontent.com/alfaro96/scikit-lr/46702a8d7c48ca09987e912421458853e722b160/sklr/datasets/data/label_ranking/ranks/housing.csv
    sha256: a4ded06764b9da9192ace36b9153e0b99d17b4e16ee20174377dc0edf85e9f5f
    mirror_name: ranking/housing.csv
    ranking: [L1, L2, L3, L4, L5, L6]
    encoding: positions
    citation: *benchmarks
  iris-ranking:
    title: iris
    url: https://raw.githubusercontent.com/alfaro96/scikit-lr/46702a8d7c48ca09987e912421458853e722b160/sklr/datasets/data/label_ranking/ranks/iris.csv
    sha256: 3c1bfea4619200e1bc2782871df8dabc5773c09b2603bbc8046f16c3397528c5
    mirror_name: ranking/iris.csv
    ranking: [L1, L2, L3]
    encoding: positions
    citation: *benchmarks
  pendigits-ranking:
    title: pendigits
    url: https://raw.githubusercontent.com/alfaro96/scikit-lr/46702a8d7c48ca09987e912421458853e722b160/sklr/datasets/data/label_ranking/ranks/pendigits.csv
    sha256: b2db32e02f8d0ec5a2d9ce26727d9ae599cf5d517ca645f1432a1e15f522238e
    mirror_name: ranking/pendigits.csv
    ranking: [L1, L2, L3, L4, L5, L6, L7, L8, L9, L10]
    encoding: positions
    citation: *benchmarks
  segment-ranking:
    title: segment
    url: https://raw.githubusercontent.com/alfaro96/scikit-lr/46702a8d7c48ca09987e912421458853e722b160/sklr/datasets/data/label_ranking/ranks/segment.csv
    sha256: e9e23cd33b53b789a92442b6e6772d4706e5c4ef446dc846dfaa8cdd10dfb1d4
    mirror_name: ranking/segment.csv
    ranking: [L1, L2, L3, L4, L5, L6, L7]
    encoding: positions
    citation: *benchmarks
  stock:
    url: https://raw.githubusercontent.com/alfaro96/scikit-lr/46702a8d7c48ca09987e912421458853e722b160/sklr/datasets/data/label_ranking/ranks/stock.csv
    sha256: 18d8b67419eeeacc3df028a11ed753bf065de45cdcefc1471620fe4a30f2d07f
    mirror_name: ranking/stock.csv
    ranking: [L1, L2, L3, L4, L5]
    encoding: positions
    citation: *benchmarks
  vehicle-ranking:
    title: vehicle
    url: https://raw.githubusercontent.com/alfaro96/scikit-lr/46702a8d7c48ca09987e912421458853e722b160/sklr/datasets/data/label_ranking/ranks/vehicle.csv
    sha256: 7f0d1a0c15a391f2df09a5808ff1036027dd4f97bc5ec99c2c9a8fcd326cfc60
    mirror_name: ranking/vehicle.csv
    ranking: [L1, L2, L3, L4]
    encoding: positions
    citation: *benchmarks
  vowel-ranking:
    title: vowel
    url: https://raw.githubusercontent.com/alfaro96/scikit-lr/46702a8d7c48ca09987e912421458853e722b160/sklr/datasets/data/label_ranking/ranks/vowel.csv
    sha256: 68a31835abce34053baded4421db72856f679dbf3a12a7b7bbb836f8b8262acd
    mirror_name: ranking/vowel.csv
    ranking: [L1, L2, L3, L4, L5, L6, L7, L8, L9, L10, L11]
    encoding: positions
    citation: *benchmarks
  wine-ranking:
    title: wine
    url: https://raw.githubusercontent.com/alfaro96/scikit-lr/46702a8d7c48ca09987e912421458853e722b160/sklr/datasets/data/label_ranking/ranks/wine.csv
    sha256: 4a4956db3f3b86202a72005b9eb7d9f1cff334aa5045e095987b9ab6d50766ba
    mirror_name: ranking/wine.csv
    ranking: [L1, L2, L3]
    encoding: positions
    citation: *benchmarks
  wisconsin:
    url: https://raw.githubusercontent.com/alfaro96/scikit-lr/46702a8d7c48ca09987e912421458853e722b160/sklr/datasets/data/label_ranking/ranks/wisconsin.csv
    sha256: ba1a88107e67438548c18402414e8bd70b01f93e10609a107a035c6435e4e433
    mirror_name: ranking/wisconsin.csv
    ranking: [L1, L2, L3, L4, L5, L6, L7, L8, L9, L10, L11, L12, L13, L14, L15, L16]
    encoding: positions
    citation: *benchmarks

  # Rankings as orderings, under the same headers: column i holds the label at position i.
  cold:
    url: https://raw.githubusercontent.com/alfaro96/scikit-lr/46702a8d7c48ca09987e912421458853e722b160/sklr/datasets/data/label_ranking/ranks/cold.csv
    sha256: b8718647a5e14030a2d9db8b8e4b7f641bab5e67f88e4f4d000d3e464b15d521
    mirror_name: ranking/cold.csv
    ranking: [L1, L2, L3, L4]
    encoding: orderings
    citation: &yeast >-
      Yeast gene expression rankings (Hüllermeier, Fürnkranz, Cheng and Brinker, 2008), as
      distributed with scikit-lr (github.com/alfaro96/scikit-lr)
  diau:
    url: https://raw.githubusercontent.com/alfaro96/scikit-lr/46702a8d7c48ca09987e912421458853e722b160/sklr/datasets/data/label_ranking/ranks/diau.csv
    sha256: 1d8fceae3554181bb1c653481cc3477d71a926f6df64ece77e5e939bd2327d59
    mirror_name: ranking/diau.csv
    ranking: [L1, L2, L3, L4, L5, L6, L7]
    encoding: orderings
    citation: *yeast
  dtt:
    url: https://raw.githubusercontent.com/alfaro96/scikit-lr/46702a8d7c48ca09987e912421458853e722b160/sklr/datasets/data/label_ranking/ranks/dtt.csv
    sha256: 5d2e4c4a797b96fda5c6c98c05438d684805f2140ebf6053be9b29ab4bd9247c
    mirror_name: ranking/dtt.csv
    ranking: [L1, L2, L3, L4]
    encoding: orderings
    citation: *yeast
  heat:
    url: https://raw.githubusercontent.com/alfaro96/scikit-lr/46702a8d7c48ca09987e912421458853e722b160/sklr/datasets/data/label_ranking/ranks/heat.csv
    sha256: 9a4ad9140291f0c88b62fcdd7851fff288aaea359887d72e6a1f7a693da58b76
    mirror_name: ranking/heat.csv
    ranking: [L1, L2, L3, L4, L5, L6]
    encoding: orderings
    citation: *yeast
  spo:
    url: https://raw.githubusercontent.com/alfaro96/scikit-lr/46702a8d7c48ca09987e912421458853e722b160/sklr/datasets/data/label_ranking/ranks/spo.csv
    sha256: c83fe8742aaa5bc3990a1cf43ec44e246f51f98e39859d658a4a192c991fe608
    mirror_name: ranking/spo.csv
    ranking: [L1, L2, L3, L4, L5, L6, L7, L8, L9, L10, L11]
    encoding: orderings
    citation: *yeast

  # Rankings as text such as e>f>abcdg, with ties and categorical features.
  algae:
    url: https://raw.githubusercontent.com/DBaudry/Preference_Learning/d3afbc8abcab823df2501d76426b9d4bbccc1ebe/Data/algae.txt
    sha256: 75996c750ecec0f4897d859028376910bd30eb3ff1025edcd1870b8170ffb3f2
    mirror_name: ranking/algae.txt
    ranking: ranking
    labels: [a, b, c, d, e, f, g]
    citation: &preference-learning >-
      Label ranking data as distributed at github.com/DBaudry/Preference_Learning
  german2005:
    url: https://raw.githubusercontent.com/DBaudry/Preference_Learning/d3afbc8abcab823df2501d76426b9d4bbccc1ebe/Data/german2005.txt
    sha256: 99e1f95a1bebfe9bb94c9aed32e2f6487ddeae19f636f66c0ea6c4d97328534c
    mirror_name: ranking/german2005.txt
    ranking: ranking
    labels: [a, b, c, d, e]
    citation: *preference-learning
  german2009:
    url: https://raw.githubusercontent.com/DBaudry/Preference_Learning/d3afbc8abcab823df2501d76426b9d4bbccc1ebe/Data/german2009.txt
    sha256: 23dcc85254e158992b7b14af71f702622d77c2233286c4d995d91579c880bff6
    mirror_name: ranking/german2009.txt
    ranking: ranking
    labels: [a, b, c, d, e]
    citation: *preference-learning

  # Real data that scikit-learn carries with it, and rankings derived from it. No network needed.
  embedded-iris:
    embedded: iris
    citation: R. A. Fisher's iris data, as distributed with scikit-learn
  embedded-wine:
    embedded: wine
    citation: Wine data of M. Forina and others (UCI), as distributed with scikit-learn
  embedded-digits:
    embedded: digits
    citation: Handwritten digits of E. Alpaydin and C. Kaynak (UCI), as distributed with scikit-learn
  embedded-iris-ranking:
    embedded: iris-ranking
    citation: Derived from R. A. Fisher's iris data, as distributed with scikit-learn
  embedded-diabetes-ranking:
    embedded: diabetes-ranking
    citation: >-
      Derived from the diabetes data of Efron, Hastie, Johnstone and Tibshirani (2004), as
      distributed with scikit-learn

  # Generated rankings whose top-label probabilities are known.
  synthetic-plackett-luce:
    synthetic: {model: plackett-luce, rows: 4000, features: 10, labels: 6}
  synthetic-mallows:
    synthetic: {model: mallows, rows: 4000, features: 10, labels: 6}
