import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context, get_config
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evenhand.errors import InputError
from evenhand.models.weights import fit_weighted, resample
from evenhand.models.wrapping import describe

X = np.arange(40.0)[:, None]
Y = np.arange(40) % 2
WEIGHT = 1.0 + 2 * Y  # three quarters of it on the positives


def scaled(estimator):
    return make_pipeline(StandardScaler(), estimator)


@pytest.mark.filterwarnings("ignore:The scoring")
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "estimator",
    [
        DummyClassifier(),
        scaled(scaled(DummyClassifier())),
        GridSearchCV(scaled(DummyClassifier()), {}),
        scaled(GridSearchCV(DummyClassifier(), {})),
    ],
)
def test_w3_weights_reach_the_last_step(estimator, routing):
    with config_context(enable_metadata_routing=routing):
        assert fit_weighted(estimator, X, Y, WEIGHT) is estimator
        assert get_config()["enable_metadata_routing"] is routing
    assert_allclose(estimator.predict_proba(X)[:, 1], 0.75)
    assert describe(estimator).notes == []


@pytest.mark.parametrize(
    "estimator",
    [scaled(KNeighborsClassifier(40)), CalibratedClassifierCV(scaled(DummyClassifier()))],
)
def test_w3_a_learner_without_weights_gets_a_stated_resample(estimator):
    fit_weighted(estimator, X, Y, WEIGHT)
    assert_allclose(estimator.predict_proba(X)[:, 1], 0.75, atol=0.1)
    assert "resampled by weight" in describe(estimator).notes[0]
    assert describe(fit_weighted(estimator, X, Y, None)).notes == []


@pytest.mark.parametrize("seed", range(5))
def test_resampling_gives_each_row_its_share_to_within_one(seed):
    rng = np.random.default_rng(seed)
    weight = rng.exponential(size=200) * (rng.random(200) < 0.8)
    counts = np.bincount(resample(weight, rng), minlength=200)
    assert np.abs(counts - weight / weight.mean()).max() < 1
    assert not counts[weight == 0].any()


@pytest.mark.parametrize("weight", [WEIGHT[1:], -WEIGHT, 0 * WEIGHT, np.nan * WEIGHT])
def test_bad_weights_are_refused(weight):
    with pytest.raises(InputError, match="eights"):
        fit_weighted(DummyClassifier(), X, Y, weight)
