# What `__init__.py` loads on first use, for type checkers and editors.
from pelara.encoding.encoder import TableEncoder as TableEncoder
from pelara.estimators.auto import AutoClassifier as AutoClassifier
from pelara.estimators.auto import AutoRanker as AutoRanker
from pelara.estimators.auto_parts import ForestRanker as ForestRanker
from pelara.estimators.auto_parts import KernelClassifier as KernelClassifier
from pelara.estimators.auto_parts import KernelRanker as KernelRanker
from pelara.estimators.auto_parts import NetworkClassifier as NetworkClassifier
from pelara.estimators.auto_parts import NetworkRanker as NetworkRanker
from pelara.estimators.calibration import CalibratedClassifier as CalibratedClassifier
from pelara.estimators.calibration import CalibratedRanker as CalibratedRanker
from pelara.estimators.gaussian_mixture import GaussianMixtureRanker as GaussianMixtureRanker
from pelara.estimators.items import ItemRanker as ItemRanker
from pelara.estimators.neighbors import NeighborsRanker as NeighborsRanker
from pelara.estimators.one_vs_rest import OneVsRestLogisticClassifier as OneVsRestLogisticClassifier
from pelara.estimators.pairwise_coupling import (
    PairwiseCouplingClassifier as PairwiseCouplingClassifier,
)
from pelara.estimators.pairwise_ranker import PairwiseRanker as PairwiseRanker
from pelara.estimators.plackett_luce import PlackettLuceClassifier as PlackettLuceClassifier
from pelara.estimators.plackett_luce import PlackettLuceRanker as PlackettLuceRanker
