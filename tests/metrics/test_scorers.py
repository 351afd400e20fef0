import numpy as np
import pytest
import sklearn
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV

from pelara.metrics import get_scorer

X, y, WEIGHTS = np.zeros((4, 1)), np.array([0, 0, 0, 1]), np.array([1, 1, 1, 9])


def search(scoring, routing, **given):
    """The model always says class 0, so its Brier score is twice the share of class 1."""
    with sklearn.config_context(enable_metadata_routing=routing):
        model, rows = DummyClassifier(strategy="constant", constant=0), np.arange(4)
        if routing:
            model.set_fit_request(sample_weight=True)
        grid = GridSearchCV(model, {}, scoring=scoring, cv=[(rows, rows)], refit=False)
        return grid.fit(X, y, **given).cv_results_["mean_test_score"][0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("routing", [False, True])
def test_a_weighted_search_weighs_its_scores(routing):
    brier = get_scorer("neg_brier_score")
    for scoring in (brier, {"score": brier, "other": get_scorer("neg_log_loss")}):
        assert search(scoring, routing, sample_weight=WEIGHTS) == -1.5
        assert search(scoring, routing) == -0.5


def test_routed_weights_can_be_declined_or_renamed():
    scorer = get_scorer("neg_brier_score")
    assert (
        search(scorer.set_score_request(sample_weight=False), True, sample_weight=WEIGHTS) == -0.5
    )
    assert search(scorer.set_score_request(sample_weight="stress"), True, stress=WEIGHTS) == -1.5
