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

  # Everyday tables with text, gaps and noise, from R packages.
  wa_churn:
    url: https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/1dcc2bf5f955cc1224a3e1307256e1fe86b68dae/csv/modeldata/wa_churn.csv
    sha256: 720b67923e990d9c6ea5b6fa07c0ff15552d7f5bd79d48843fd5c7505a8e71a6
    mirror_name: tables/wa_churn.csv
    target: churn
    drop: [rownames]
    citation: R package modeldata, via Rdatasets
  lending_club:
    url: https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/1dcc2bf5f955cc1224a3e1307256e1fe86b68dae/csv/modeldata/lending_club.csv
    sha256: 0e27aa7be8f496fde17083a7ca28487de84ee0e66da6fe09c0d69f19d5adcb7f
    mirror_name: tables/lending_club.csv
    target: Class
    drop: [rownames]
    citation: R package modeldata, via Rdatasets
  stackoverflow:
    url: https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/1dcc2bf5f955cc1224a3e1307256e1fe86b68dae/csv/modeldata/stackoverflow.csv
    sha256: e26c3fb90766b403f64ba96b65bdf7960dc934e350b518090dc35deb240df143
    mirror_name: tables/stackoverflow.csv
    target: Remote
    drop: [rownames]
    citation: R package modeldata, via Rdatasets
  leaf_id_flavia:
    url: https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/1dcc2bf5f955cc1224a3e1307256e1fe86b68dae/csv/modeldata/leaf_id_flavia.csv
    sha256: 7f365342574be5aa60e734e10d98b8a7bb249da5e9b0e65f134542c50ad7b715
    mirror_name: tables/leaf_id_flavia.csv
    target: species
    drop: [rownames]
    citation: R package modeldata, via Rdatasets
  hotel_rates:
    url: https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/1dcc2bf5f955cc1224a3e1307256e1fe86b68dae/csv/modeldata/hotel_rates.csv
    sha256: 95cbaa8737181fb7dfc340655f37d52cd3e5ebbc0716407705f43ee83ecbf2a4
    mirror_name: tables/hotel_rates.csv
    target: assigned_room_type
    drop: [rownames]
    citation: R package modeldata, via Rdatasets
  ames:
    url: https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/1dcc2bf5f955cc1224a3e1307256e1fe86b68dae/csv/modeldata/ames.csv
    sha256: 500eea48e9175223a10ac7ccbc4d57b79693d4a1132628b6269c7c781e974141
    mirror_name: tables/ames.csv
    target: Sale_Condition
    drop: [rownames]
    citation: R package modeldata, via Rdatasets
  ad_data:
    url: https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/1dcc2bf5f955cc1224a3e1307256e1fe86b68dae/csv/modeldata/ad_data.csv
    sha256: 3ab7fa44270561478bfbfd924cb502d50faf81563325d360d828680e208a39f0
    mirror_name: tables/ad_data.csv
    target: Class
    drop: [rownames]
    citation: R package modeldata, via Rdatasets
  pd_speech:
    url: https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/1dcc2bf5f955cc1224a3e1307256e1fe86b68dae/csv/modeldata/pd_speech.csv
    sha256: cb60ed5ea603aaf0ac603cb904f1385e728682ac73a367fcf02509c02dad4d50
    mirror_name: tables/pd_speech.csv
    target: class
    drop: [rownames]
    citation: R package modeldata, via Rdatasets
  Sacramento:
    url: https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/1dcc2bf5f955cc1224a3e1307256e1fe86b68dae/csv/modeldata/Sacramento.csv
    sha256: 1d8c0fb274ddd6e54e8733396d17f4a7ce20c08a89ccbec5f50ebc8d5af75c88
    mirror_name: tables/Sacramento.csv
    target: type
    drop: [rownames]
    citation: R package modeldata, via Rdatasets
  Caravan:
    url: https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/1dcc2bf5f955cc1224a3e1307256e1fe86b68dae/csv/ISLR/Caravan.csv
    sha256: 785be82cdfea57df561296dd88f07a8ab7a0676976ac902c6cc66b8104d87838
    mirror_name: tables/Caravan.csv
    target: Purchase
    drop: [rownames]
    citation: R package ISLR, via Rdatasets
  Wage:
    url: https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/1dcc2bf5f955cc1224a3e1307256e1fe86b68dae/csv/ISLR/Wage.csv
    sha256: f4856202eeb7b716ee2929c11051a06a58982ca51141055104b004d59c93c326
    mirror_name: tables/Wage.csv
    target: education
    drop: [rownames, logwage]
    citation: R package ISLR, via Rdatasets
  HMDA:
    url: https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/1dcc2bf5f955cc1224a3e1307256e1fe86b68dae/csv/AER/HMDA.csv
    sha256: d142067a4bad8835339f562f57dd2b402e9a5ba7f3b77238d72f0f4efa6fee54
    mirror_name: tables/HMDA.csv
    target: deny
    drop: [rownames]
    citation: R package AER, via Rdatasets
  HealthInsurance:
    url: https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/1dcc2bf5f955cc1224a3e1307256e1fe86b68dae/csv/AER/HealthInsurance.csv
    sha256: 04b0608b161da60a3421690f76e7ed8067b21700760717788fba6a4ac288ccbc
    mirror_name: tables/HealthInsurance.csv
    target: insurance
    drop: [rownames]
    citation: R package AER, via Rdatasets
  diamonds:
    url: https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/1dcc2bf5f955cc1224a3e1307256e1fe86b68dae/csv/ggplot2/diamonds.csv
    sha256: 974c2ce1c1ce245508bd357ca11a7fba2b37813ecf0f1158808a9249ebff67a1
    mirror_name: tables/diamonds.csv
    target: cut
    drop: [rownames]
    citation: R package ggplot2, via Rdatasets
  BEPS:
    url: https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/1dcc2bf5f955cc1224a3e1307256e1fe86b68dae/csv/carData/BEPS.csv
    sha256: 50fa4b894ee0083a784617b006364df8433190d14bd18ce2b0e515e71c2fe96d
    mirror_name: tables/BEPS.csv
    target: vote
    drop: [rownames]
    citation: R package carData, via Rdatasets
  HI:
    url: https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/1dcc2bf5f955cc1224a3e1307256e1fe86b68dae/csv/Ecdat/HI.csv
    sha256: a87562a8482c2366a91f02c9f2a87e75b711abd1182681ed812f4343a0151983
    mirror_name: tables/HI.csv
    target: whi
    drop: [rownames, wght]
    citation: R package Ecdat, via Rdatasets
  yrbss:
    url: https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/1dcc2bf5f955cc1224a3e1307256e1fe86b68dae/csv/openintro/yrbss.csv
    sha256: 35a423b60beda0697f7c9f572676ef00bbdc2647c4a3fe93f39c9fcec5b3a8d2
    mirror_name: tables/yrbss.csv
    target: gender
    drop: [rownames]
    citation: R package openintro, via Rdatasets
  Chem97:
    url: https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/1dcc2bf5f955cc1224a3e1307256e1fe86b68dae/csv/mlmRev/Chem97.csv
    sha256: 3a8379992f43dab30bbb1631f63a7fc406f7356d4cb2f35c73c850704b484dcc
    mirror_name: tables/Chem97.csv
    target: score
    drop: [rownames, student, gcsecnt]
    categorical: [lea, school]
    citation: R package mlmRev, via Rdatasets

  # Choices, votes and matches: the task `items`.
  fishing:
    url: https://raw.githubusercontent.com/arteagac/xlogit/c3d6d44b4df679f8757b7076f3058fc3f840ab90/examples/data/fishing_long.csv
    sha256: 128bdf34ac76758341aa53544a3ceff4305deb50598b811f483758ad9adad2dc
    mirror_name: preferences/fishing_long.csv
    case: id
    item: alt
    target: choice
    citation: Herriges and Kling (1999), as distributed with xlogit
  electricity:
    url: https://raw.githubusercontent.com/arteagac/xlogit/c3d6d44b4df679f8757b7076f3058fc3f840ab90/examples/data/electricity_long.csv
    sha256: bf4146ef039a778b096e97e39af97f82b84527fa01f6932db559be232b388db8
    mirror_name: preferences/electricity_long.csv
    case: chid
    item: alt
    target: choice
    group: id
    citation: Huber and Train (2000), as distributed with xlogit
  travel-mode:
    url: https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/1dcc2bf5f955cc1224a3e1307256e1fe86b68dae/csv/AER/TravelMode.csv
    sha256: 19eba878f6f0c7f2318f6724e83f6eb0de73a43aeecb586fab39d53963507657
    mirror_name: preferences/travelmode_aer.csv
    case: individual
    item: mode
    target: choice
    drop: [rownames, wait]  # `wait` is filled in for modes not chosen, which gives the choice away
    citation: Greene (2003), from the R package AER, via Rdatasets
  llmfao:
    url: https://raw.githubusercontent.com/dustalov/llmfao/9e224e94a40129fd6e1e1529b962307e84af40da/crowd-comparisons.csv
    sha256: 106564a4bf06f047a4662979384313c22d9b4ca901e780f9e8419f8e5581adb1
    mirror_name: preferences/llmfao.csv
    left: left
    right: right
    winner: winner
    group: id
    drop: [prompt, model_x, model_y, worker]
    citation: Dmitry Ustalov, LLMFAO (CC BY 4.0); model outputs from llmonitor.com
  football:
    url: https://raw.githubusercontent.com/martj42/international_results/65d212aac5deec5157071dcf6e9b05fce0223c84/results.csv
    sha256: 100afa17b2258ffcc0e9ef9612e374c5349e2b9390ec450b72147d4643c42070
    mirror_name: preferences/football.csv
    left: home_team
    right: away_team
    winner: [home_score, away_score]
    neutral: neutral
    time: date
    drop: [tournament, city, country]
    citation: martj42, international_results (CC0)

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

  # Generated choices among two to four modes of travel.
  embedded-trips-items:
    embedded: trips-items
